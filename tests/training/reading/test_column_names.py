import pytest

from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC
from training.reading.column_names import usual_role
from training.reading.columns import Columns

NAMES = {
    "text": "投诉件内容 正文内容 用户问题 网民留言内容 市民反映问题 内容描述 问题 诉求事项 陳情內容 民眾意見 "
    "来件内容 案情描述 反映情况 事件简述 来电内容摘要 用户反馈 诉求内容(脱敏) 3.留言内容 "
    "user_input issue_desc query question_text letterContent text_a Consumer_complaint_narrative",
    "title": "信件标题 诉求件主题 陳情主旨 letter_title",
    "id": "投诉件编号 受理编号 案號 letter_id service_request_id case_enquiry_id",
    "label": "答复单位 回覆機關 權責機關 最终处理部门 一级承办单位 问题领域 信件二级分类 事项小类 "
    "处办单位 dept_name "
    "所属行业 派工項目 reply_agency OWNER_DEPARTMENT agency_responsible service_name SR_TYPE labels",
    "date": "留言时间 时间 来信日期 受理时间 工单创建时间 立案日期 query_date Created_Date created_at "
    "来件时间 ask_time pub_time requested_datetime open_dt date_received",
    None: "答复内容 回复 回复1 办理结果 答复意见 受理意见 处理情况 反馈内容 问题回复内容 回访内容 "
    "答复摘要 办理情况 部门反馈 reply_comment "
    "情况说明 回覆內容 reply_content answer response Resolution_Description status_notes "
    "答复时间 办结时间 更新时间 留言回复时间 导出时间 reply_date Closed_Date due_date updated_at "
    "回复人 留言用户 来电人类型 用户类型 证件类型 被投诉单位 来信单位 协办单位 user_type Location_Type "
    "序号 用户编号 来电号码 user_id email_id call_number customer_details predicted_label",
}


@pytest.mark.parametrize("role", NAMES)
def test_a_name_is_known_by_its_parts(role):
    assert [name for name in NAMES[role].split() if usual_role(name) != role] == []


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (
            "letter_id title query query_date reply reply_date reply_agency",
            {
                "id": "letter_id",
                "title": "title",
                "text": "query",
                "label": "reply_agency",
                "date": "query_date",
            },
        ),
        ("答复内容 答复时间 问题 时间", {"text": "问题", "date": "时间"}),
        ("问题 问题描述 时间 受理时间 来电时间", {"text": "问题描述", "date": "来电时间"}),
        ("内容 时间 日期 编号 letter_id", {"id": "编号", "text": "内容", "date": "日期"}),
        ("text kind label", {"text": "text", "label": "label"}),
    ],
)
def test_the_surest_name_wins(names, chosen):
    columns = Columns.choose(names.split(), AUTOMATIC, "a.csv")
    assert {role: columns.names[place] for role, (place,) in columns.chosen.items()} == chosen


@pytest.mark.parametrize("pair", [("问题类型", "问题领域"), ("kind", "domain"), ("信件类别", "回复机构")])
def test_two_columns_that_could_be_the_label_need_a_choice(pair):
    with pytest.raises(PaidanError, match=f"{pair[0]!r}, {pair[1]!r} could be the label.*--label-column"):
        Columns.choose(["内容", *pair], AUTOMATIC, "a.csv")


def test_a_reply_is_not_read_for_want_of_a_message():
    with pytest.raises(PaidanError, match="no column has a usual name for the text"):
        Columns.choose(["标题", "答复内容", "答复单位"], AUTOMATIC, "a.csv")
