import pytest
import re2
from hypothesis import given, settings
from hypothesis import strategies as st

from models.classifier import Classifier
from models.text.masking import CUT, mask, mask_numbers, masked
from models.text.masking.belongings import BELONGING_RULES
from models.text.masking.names import NAME_RULES
from models.text.masking.numbers import NUMBER_RULES
from models.text.masking.rule import IGNORING_CASE, with_traditional
from models.text.normalising import MAX_CHARACTERS
from schemas.message import Message


@pytest.mark.parametrize(
    "number",
    [
        "13800000000",
        "138 0000 0000",
        "138-0000-0000",
        "１３８００００００００",
        "86 13800000000",
        "0731-80000000",
        "0731) 8000 0000",
        "80000000",
        "401.555.0100",
        "11010119900101000X",
        "110101 19900101 0000",
        "6222 0000 0000 0000 000",
        "2019-03-15 13800000000",
        "一三八零零零零一二三四",
        "幺三八〇〇〇〇幺二三四",
        "壹叁捌零零零零壹贰叁肆",
        "138零零零零1234",
        "138/0000/1234",
        "138，0000，1234",
        "138   0000   1234",
        "138\n0000\n1234",
        "1380、000、1234",
        "1,3,8,0,0,0,0,1,2,3,4",
        "0731/8000/0000",
        "8000/0000",
        "110101，19900101，0000",
        "6222_0000_0000_0000",
        "138<span>0000</span>1234",
        "138\u200b0000\u200b1234",
        "138\u20110000\u22121234",
        "138\u20090000\u20091234",
        "138。0000。1234",
        "138：0000；1234",
        "138一0000一1234",
        "138杠0000杠1234",
        "幺三八洞洞洞洞幺两三四",
        "8888零零零零",
        "四三零一零二一九九零零一零一一二三四",
        "".join(f"{digit}\ufe0f\u20e3" for digit in "13800001234"),
    ],
)
def test_a_number_is_hidden_however_it_is_typed(number):
    assert mask(f"请联系{number}，谢谢") == "请联系[number]，谢谢"


@pytest.mark.parametrize(
    "address",
    [
        "li.ming+1@example.com.cn",
        "10000000@example.com",
        "ａ＠example．com",
        "li#example.com",
        "li(at)example点cn",
    ],
)
def test_an_address_is_hidden(address):
    assert mask(f"邮箱{address}谢谢") == "邮箱[email]谢谢"


@pytest.mark.parametrize(
    "text",
    [
        "2019-03-15 10:30停电",
        "2018-2019学年",
        "2019.3.15",
        "欠薪1200000元",
        "12345.67",
        "打了12345",
        "@市长",
        "项目投资12000000元",
        "补偿1500-2000元",
        "面积1200000平方米",
        "2019/03/15",
        "2018、2019、2020年",
        "依据（2018）1500号文件",
        "二〇一九年三月",
        "2019.3.15一直停水",
        "坐302路",
        "微信10000元",
        "9栋2单元的电梯",
        "3号楼120户",
        "7栋2019年交房",
        "走京G4高速",
        "我是杨家镇的村民",
        "我是万科小区的业主",
        "我是高三学生",
        "本人于去年离职",
        "本人向贵局反映",
        "本人陈述如下",
        "本人周一至周五上班",
        "我叫物业来修",
        "我叫师傅来看",
        "联系人员态度差",
        "负责人商谈过",
        "导致某些路段积水",
        "请尽快处理。谢谢",
        "公理何在！何时解决",
        "投诉人：匿名",
        "途经王家村、李家湾、张村",
        "谢谢王局长2026年3月5日",
        "2013-02-27 10:01停水",
        "依据GB3096-2008和CJJ27-2005",
        "内陆某省",
        "董事长周说",
        "居民楼发生火灾",
        "侵犯业主权利",
        "学位紧张成了难题",
        "蔡明华路的路灯",
        "2008-2011年",
        "缴纳5000――30000不等",
        "2单元，电梯坏了",
        "3栋120多户",
        "住101国道旁，3栋102路公交",
        "拨打12345两三次",
        "3栋2单元5楼3单元",
        "微信支付10000多元",
        "wechat doesnt work",
        "我叫物业，没人来",
        "联系人都没有，",
    ],
)
def test_dates_sums_places_and_common_words_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("座机88880000平时没人接", "座机[number]平时没人接"),
        ("打88880000人工服务", "打[number]人工服务"),
        ("电话88880000元旦也打不通", "电话[number]元旦也打不通"),
        (
            "我叫张某某，住东区梧桐路幸福小区7栋2单元1203室",
            "我叫[name]，住东区梧桐路幸福小区7栋2单元[flat]室",
        ),
        ("本人王某甲系东区居民", "本人[name]系东区居民"),
        ("我是李某甲，家住东区", "我是[name]，家住东区"),
        ("我叫王甲和，住东区", "我叫[name]，住东区"),
        ("我叫欧阳某甲今年六十岁", "我叫[name]今年六十岁"),
        ("我叫于某甲，于某甲没有签字", "我叫[name]，[name]没有签字"),
        ("投诉人：李某，联系人王某某", "投诉人：[name]，联系人[name]"),
        ("聯絡人：陳某甲，電話80000000", "聯絡人：[name]，電話[number]"),
        ("我父亲赵甲乙于去年住院", "我父亲[name]于去年住院"),
        ("屈甲乙，男，六十岁", "[name]，男，六十岁"),
        ("我叫阿甲乙·买丙丁，住东区", "我叫[name]，住东区"),
        ("请解决。\n  刘甲乙\n2026年3月5日", "请解决。\n  [name]\n2026年3月5日"),
        ("谢谢！孙甲 13800000000", "谢谢！[name] [number]"),
        ("东区司法局李甲乙2026年3月5日", "东区司法局[name]2026年3月5日"),
        ("可以问陈甲乙13800000000", "可以问[name][number]"),
        ("投诉人：张甲、于甲乙 李丙", "投诉人：[name]、[name] [name]"),
        ("此致敬礼！ 张甲、李甲乙、周丙", "此致敬礼！ [name]、[name]、[name]"),
        ("我是一名村民，王志远。", "我是一名村民，[name]。"),
        ("我们是张伟、曾甲乙，", "我们是[name]、[name]，"),
        ("本人欧志军，联系电话13800000000", "本人[name]，联系电话[number]"),
        ("执笔人：屈某甲", "执笔人：[name]"),
        ("我叫黄 甲，住东区", "我叫[name]，住东区"),
        ("您好！我叫瑚甲乙，住东区", "您好！我叫[name]，住东区"),
        ("我姓王名甲乙，住东区", "我姓[name]，住东区"),
        ("我是幸福小区的张三，", "我是幸福小区的[name]，"),
        ("关于曾志伟先生的赔偿", "关于[name]先生的赔偿"),
        ("工头周海涛跑了", "工头[name]跑了"),
        ("欠了刘志强三万元", "欠了[name]三万元"),
        ("签字的有：曾某乙 龙海 毛建国 李四", "签字的有：[name] [name] [name] [name]"),
        ("请解决。张三 敬上", "请解决。[name] 敬上"),
        ("我叫黄兴，住黄兴路", "我叫[name]，住黄兴路"),
        ("但是3-2-501漏水", "但是3-2-[flat]漏水"),
        ("2栋中门601", "2栋中门[flat]"),
        ("车牌号为（楚a00b00）", "车牌号为（[plate]）"),
        ("😀我叫张三，😀电话13800000000", "😀我叫[name]，😀电话[number]"),
        ("用户名abc_001登不上", "用户名[account]登不上"),
        ("My name is Jane Doe, in Apt 4B.", "My name is [name], in Apt [flat]."),
        ("幸福小区7-2-1203漏水", "幸福小区7-2-[flat]漏水"),
        ("3栋一二零三室", "3栋[flat]室"),
        ("5号楼602的业主", "5号楼[flat]的业主"),
        ("门牌号：12-301", "门牌号：[flat]"),
        ("我的车湘A00X00被拖走了", "我的车[plate]被拖走了"),
        ("粤B·D00000乱停", "[plate]乱停"),
        ("車牌ABC-0000", "車牌[plate]"),
        ("微信wxid_example01，QQ 100001", "微信[account]，QQ [account]"),
        ("加我VX：example_01吧", "加我VX：[account]吧"),
        ("微信号就是【example】", "微信号就是【[account]】"),
        ("WeChat: example", "WeChat: [account]"),
        ("对方微信号分别为ex2020a、ex2021b。", "对方微信号分别为[account]、[account]。"),
        ("ex.2020a是我的微信", "[account]是我的微信"),
        ("可以加v联系我：_example", "可以加v联系我：[account]"),
        ("QQ100001方便联系", "QQ[account]方便联系"),
        ("湘A—00000和湘B： 00000", "[plate]和[plate]"),
        ("3栋1203天花板漏水", "3栋[flat]天花板漏水"),
        ("3号楼2门401", "3号楼2门[flat]"),
        ("3栋2单元（501）", "3栋2单元（[flat]）"),
        ("3栋2单元12楼3号", "3栋2单元12楼[flat]号"),
        ("梧桐路8弄12号301", "梧桐路8弄12号[flat]"),
        ("3#-2-501漏水", "3#-2-[flat]漏水"),
        ("家住1203，是1204的业主", "家住[flat]，是[flat]的业主"),
        ("电话88880000一直没人接", "电话[number]一直没人接"),
        ("身份证430102一九九零0101123X", "身份证[number]"),
        ("我叫李四我家漏水", "我叫[name]我家漏水"),
        ("我叫张路，住东区", "我叫[name]，住东区"),
        ("联系人：阿甲乙丙", "联系人：[name]"),
        ("联系人是安甲，", "联系人是[name]，"),
        ("联系人【高远】", "联系人【[name]】"),
        ("联系人：Jane Doe", "联系人：[name]"),
        ("来电人高远反映", "来电人[name]反映"),
        ("我是住在3栋的王五，", "我是住在3栋的[name]，"),
        ("此致\n敬礼\n牛犇\n2026年3月5日", "此致\n敬礼\n[name]\n2026年3月5日"),
    ],
)
def test_a_detail_is_hidden_and_the_words_around_it_stay(text, expected):
    assert mask(text) == expected
    assert mask(expected) == expected


def test_a_name_that_the_text_gives_away_is_hidden_in_the_title_too():
    assert masked(Message("我叫王甲乙，被欠薪", "王甲乙的工资")) == Message(
        "我叫[name]，被欠薪", "[name]的工资"
    )


def test_staff_keep_their_names_but_not_their_numbers():
    assert mask_numbers("教育局 王甲乙 13800000000") == "教育局 王甲乙 [number]"


def test_no_more_is_kept_than_a_model_reads():
    assert mask("a" * 2**20 + "@") == "a" * MAX_CHARACTERS + CUT
    assert mask(f'<img src="data:image/png;base64,{"A" * 100_000}">路灯坏了') == "路灯坏了"


@pytest.mark.parametrize("number", ["13800001234", "一三八零零零零一二三四", "138，0000，1234"])
def test_the_cut_leaves_no_part_of_a_number(number):
    words = "啊" * (MAX_CHARACTERS - 6)
    assert mask(words + number) == words + CUT


PIECES = [
    *"我叫是张王甲室栋湘Aa1380，。 -@#\0\n",
    "联系人：",
    "单元",
    "先生",
    "，男，",
    ".com",
    "0000",
    "微信",
    "·",
    "一三八",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_a_rules_hint_is_in_all_that_it_matches(text):
    for rule in (*NUMBER_RULES, *BELONGING_RULES, *NAME_RULES):
        if rule.hint and any(rule.matches(f"\n{text}")):
            assert re2.search(with_traditional(rule.hint), f"\n{text}", IGNORING_CASE)


def test_a_model_decides_the_same_whatever_the_number(toy_cascade):
    classifier = Classifier.open(toy_cascade, "cpu")
    first, second = classifier.decide(
        [Message(f"你好{number}") for number in ("13800000000", "0731-8111 1111")]
    )
    assert first == second
