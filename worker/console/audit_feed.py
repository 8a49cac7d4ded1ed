"""Keeps a stream's audit desk in step with the audit sample, and publishes its choices as audit labels."""

from collections import defaultdict

from schemas.console import QueueEntry, ReviewCard
from training.progress import chunks
from worker.state.audits import AuditSample, submit_audits
from worker.state.desk import AT_ONCE, Desk, Due, Offered, Settled, masked_card
from worker.state.human_labels import HumanLabels
from worker.stream.promotion import routes_in_force


class AuditFeed:
    def __init__(self, desk: Desk) -> None:
        self.desk, self._sample = desk, AuditSample(desk.client, desk.config, desk.name)
        self._people = HumanLabels(desk.client, desk.config, desk.name)

    async def follow(self) -> None:
        # The desk before the sample, or what another sidecar adds in between would seem to have left.
        known, waiting, ids = await self.desk.ids(), await self.desk.waiting(), await self._sample.ids()
        await self.desk.drop(known.difference(ids))
        audited = await self._people.audited(ids)
        new = await self._sample.find([id for id in ids if id not in known and id not in audited])
        events: list[Offered | Settled] = [Settled(id, 1, "") for id in waiting if id in audited]
        for row in new:
            card = masked_card(ReviewCard(id=row.id, time=row.time, message=row.message))
            events.append(Offered(QueueEntry(time=row.time), card))
        for some in chunks(events, AT_ONCE):
            await self.desk.record(some)
        await self.desk.tidy()

    async def send(self) -> None:
        by_person: dict[str, list[Due]] = defaultdict(list)
        for due in await self.desk.lease():
            if due.choice.label in routes_in_force(self.desk.stream):
                by_person[due.choice.by].append(due)
            else:
                await self.desk.lose(due.id)
        for by, theirs in by_person.items():
            labels = {each.id: each.choice.label for each in theirs}
            for id in await submit_audits(self.desk.config, self.desk.name, labels, by):
                await self.desk.lose(id)
            await self.desk.record([Settled(each.id, each.choice.revision, by) for each in theirs])
