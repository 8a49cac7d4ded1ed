"""What exports call the id, the title, the text, the label and the date.

A name is read as parts: words that say whose it is, and then one that says what it is, as in
投诉件 + 内容 or request + date. Every part must be known. None is a word for a reply, and none joins a person
to a label, so 答复内容, 办结时间, 用户类型 and 回复人 have no role.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from models.text.simplified import to_simplified
from schemas.layout import ColumnRole


def _any_of(*words: str) -> str:
    return f"(?:{'|'.join(' '.join(words).split())})"


# Whose it is. Patterns match a name's `spelling`: in lower case, Simplified, and with no separators.
_PERSON = _any_of(
    "群众 市民 网民 网友 民众 公众 居民 用户 客户 (?:来电|来信|留言|诉求|投诉|举报|反映|陈情|联系)人",
    "user customer citizen consumer resident caller",
)
_CASE = _any_of(
    "留言 诉求 工单 来电 来信 信件 信访 投诉 举报 反映 问题 事件 事项 案件 咨询 消息 新闻 文章",
    "message msg ticket case request servicerequest sr complaint issue record article",
)
_OTHER_CASE = _any_of(
    "陈情 建议 求助 提问 问政 来访 来话 写信 信箱 邮件 帖子 发帖 评论 申诉 检举 通报 报修 热线 12345",
    "来件 办件 案情 案卷 通话",
    "letter e?mail query question [ei]nquiry petition incident problem report call post review ask comment",
)
_MESSAGE = f"(?:{_PERSON}的?)?(?:(?:{_CASE}|{_OTHER_CASE})[件单]?的?){{1,3}}"
_PLAIN = f"(?:(?:群众|市民)?(?:{_CASE}|反映问题|受理))?"
_ARRIVAL = _any_of(
    "受理 登记 提交 创建 建立 录入 接收 收件 收信 收案 立案 成案 接听 上报 发表 发布",
    "created? creation open(?:ed)? received? submit(?:ted)? submission requested reported posted",
    "publish(?:ed)? pub add",
)
_HANDLING = _any_of(
    "承办 办理 处理 处置 责任 主责 权责 负责 主办 主管 业管 归口 转办 交办 分办 派单 受理 答复 回复",
    "处办 转派 分派 牵头 职能",
    "reply replying responding responsible assigned handling owning owner lead",
)

# What it is. 序号 and "index" are no ids: they start again in every file, and departments drop repeated ids.
_ID = "(?:编号|单号|流水号|id)"
_TITLE = "(?:标题|主题|title|subject|headline)"
_TEXT = "(?:主要|具体|详细|原始)?(?:内容|详情|正文|描述|文本|原文|text|body|contents?|description|details?)"
_SAID = "(?:问题|提问|留言|诉求|意见|来信|反映|咨询|反馈|message|question|query|complaint|input)"
_LEVEL = "(?:[一二三四五1-5]级|level[1-5]|sub|main)"
_LABEL = _any_of(
    "标签 分类 类别 类目 类型 种类 归口 归类 领域 行业 意图 [大中小细子]类 主类别 次类别 子类别",
    "labels? category categories class classification type kind domain topic intent",
)
_OFFICE = "(?:部门|单位|机构|机关|局处|科室|department|dept|agency|unit|office|division)"
_DAY = "(?:日期|date)"
_TIME = "(?:日期|date)?(?:时间|time|timestamp|at|on)"

# For each role, the surest names come first. A column with a later one is taken only for want of those.
_PATTERNS: dict[ColumnRole, list[str]] = {
    "id": [
        f"{_PLAIN}{_ID}|工单号|(?:ticket|case|request|sr)(?:no|number)|uniquekey",
        f"(?!email){_MESSAGE}(?:{_ID}|编码)|(?:案|案件|信件|受理)号|(?:complaint|incident)(?:no|number)",
    ],
    "title": [f"{_PLAIN}{_TITLE}", f"{_MESSAGE}(?:{_TITLE}|主旨|题目)|主旨"],
    "text": [
        f"(?:{_MESSAGE}|受理)?(?:{_TEXT}){{1,2}}"
        "|留言|诉求|(?:群众|市民|主要)诉求|反映的?问题|message|complaint|narrative",
        f"{_PERSON}的?(?:{_SAID}|意见{_TEXT}|反映的?问题|描述|内容|原话|text)"
        f"|{_MESSAGE}(?:事项|事由|问题|说明|情况|简述|desc|narrative|whathappened)",
        "问题|提问|问句|句子|评论|来信|内文|query|question|[ei]nquiry|sentence|review|texta|utterance",
        f"(?:{_MESSAGE}(?:内容)?|内容)摘要",
    ],
    # Labels have no order: where two columns could be the label, only the person knows which.
    "label": [
        f"(?:{_MESSAGE}|受理)?(?:所属|业务|服务|内容|主题|行业|热点|service)?{_LEVEL}?{_LABEL}"
        f"(?:{_LABEL}|{_LEVEL}|名称|name|[1-5])?|[一二三四五]级|派工项目|servicename"
        f"|(?:{_MESSAGE}|最终|{_LEVEL})?(?:{_HANDLING}|所属(?=部门)){_OFFICE}(?:名称|name)?"
        "|(?:部门|机关)(?:名称)?|(?:department|dept)(?:name)?|agency(?:name|responsible)?"
    ],
    "date": [
        "date|(?:出版|发布)?日期",
        f"{_MESSAGE}{_ARRIVAL}?{_DAY}",
        f"{_MESSAGE}{_ARRIVAL}?{_TIME}",
        f"{_ARRIVAL}(?:{_DAY}|{_TIME}|dt)|date(?:time)?{_ARRIVAL}",
        "(?:日期)?时间|(?:date)?time|timestamp|created",
    ],
}

# The merged cell above a group of columns, such as 答复情况 above 时间 and 内容.
_ABOUT = "(?:信息|资料|情况|结果|意见|详情|details|info|information)?"
REPLY_GROUP = re.compile(
    f"(?:官方|official|{_HANDLING}?{_OFFICE})?"
    f"(?:答复|回复|办理|处理|回访|办结|反馈|评价|reply|response|resolution|answer){{1,2}}{_ABOUT}"
)
PERSON_GROUP = re.compile(_PERSON + _ABOUT)

_VARIANTS = str.maketrans("籤諮覆", "签咨复")  # which the general table leaves alone
_REMARK = re.compile(r"\((?:必填|选填|已?脱敏后?|required|optional)\)|^\d{1,2}[.、]")  # 3.留言内容(必填)
_PUNCTUATION = re.compile(r"[\W_]+")


class UsualName(NamedTuple):
    role: ColumnRole
    rank: int  # 0 is the surest


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """The same for "Ticket ID", "ticket_id" and "ＴＩＣＫＥＴ ID*"."""
    folded = unicodedata.normalize("NFKC", name).casefold().translate(to_simplified()).translate(_VARIANTS)
    return _PUNCTUATION.sub("", _REMARK.sub("", folded)) or folded


@lru_cache(maxsize=4096)
def usual_name(name: str) -> UsualName | None:
    for role, patterns in _PATTERNS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, spelling(name)):  # compiled at first use, which `--help` is spared
                return UsualName(role, rank)
    return None


def usual_role(name: str) -> ColumnRole | None:
    usual = usual_name(name)
    return usual.role if usual else None
