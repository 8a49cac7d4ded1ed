import hashlib
import random
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from models.store.folder import ModelFolder
from models.store.ids import StoredIds, is_personal, unkeyed_hash
from schemas.errors import PaidanError

TICKETS = [
    "2027-000153",
    "20270102123",
    "1874523000012345678",
    "1380000123420270102",
    "citizen.messages:3:12345678",
    "12345-20270102-0001",
    "GD150102-00153",
    "073188880000",
    "0731-20270102",
    "2027-0315-8888001",
    "11010519491231002Y",
    "110105194912310021",  # a wrong check digit
    "110105194913310021",  # the right one, and a thirteenth month
    "case@7",
    "",
]
PERSONAL = [
    "13800001234",
    "+8613800001234",
    "0086 138 0000 1234",
    "138-0000-1234",
    "１３８００００１２３４",
    "wx_13800001234_20270102",
    "13800001234-2",
    "0731-88880000",
    "(010) 8888 0000",
    "tel:073188880000",
    "11010519491231002X",
    "sfz-11010519491231002x-1",
    "Zhang.San@example.org",
    "mail:a@example.com.cn#3",
]


@pytest.mark.parametrize("id", TICKETS)
def test_a_ticket_number_is_stored_as_it_is_and_needs_no_key(id, tmp_path):
    assert StoredIds(tmp_path).of(id) == id
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("id", PERSONAL)
def test_a_personal_id_is_hashed_once_and_differently_in_each_folder(id, tmp_path):
    ids, others = StoredIds(tmp_path / "one"), StoredIds(tmp_path / "other")
    stored = ids.of(id)
    assert stored.startswith("#") and stored not in (unkeyed_hash(id), others.of(id))
    assert ids.of(stored) == ids.of(unkeyed_hash(id)) == StoredIds(tmp_path / "one").of(id) == stored


def test_no_random_id_is_taken_for_a_phone_number():
    draw = random.Random(0)
    ids = [str(uuid.UUID(int=draw.getrandbits(128))) for _ in range(5000)]
    ids += [hashlib.md5(id.encode()).hexdigest() for id in ids]
    ids += [str(draw.randrange(13 * 10**17, 20 * 10**17)) for _ in range(5000)]
    assert not list(filter(is_personal, ids))


def test_all_who_need_a_key_at_once_get_the_same(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(lambda _: StoredIds(tmp_path).key_name, range(8)))) == 1


def test_a_damaged_key_is_refused(tmp_path):
    (tmp_path / "ids.key").touch()
    with pytest.raises(PaidanError, match="damaged"):
        StoredIds(tmp_path).of("13800001234")


def test_forgotten_ids_are_refused_with_another_key(tmp_path):
    ModelFolder(tmp_path).forgotten.add("13800001234", "messages")
    (tmp_path / "ids.key").write_bytes(bytes(32))
    with pytest.raises(PaidanError, match="would come back"):
        ModelFolder(tmp_path).forgotten.ids()
