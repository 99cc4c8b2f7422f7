"""The nightly pass over a space, on its schedule and on demand."""

import asyncio
from dataclasses import dataclass
from typing import Any

from memthru.errors import MemthruError
from memthru.fingerprints import Fingerprints
from memthru.memory.choices import PolicyOf
from memthru.memory.reviews import ListedReview, Reviews
from memthru.notes import Space
from memthru.save.models import Models
from memthru.save.nightly import reword, schedule
from memthru.save.nightly.steps import Pass
from memthru.save.nightly.suggestion import Suggestion
from memthru.save.prompts import load_prompt
from memthru.settings import Settings
from memthru.store import spaces
from memthru.store.database import Database


@dataclass(frozen=True)
class NightlyReport:
    merged: int
    suggested: list[ListedReview]
    """Those that this pass added to the review list."""
    unworded: str | None = None
    """Why no model worded the suggestions that one could have."""

    def public(self) -> dict[str, Any]:
        suggested = [
            {
                "id": entry.review.id,
                "kind": entry.review.kind,
                "title": entry.title,
                "proposal": entry.proposal,
            }
            for entry in self.suggested
        ]
        return {"merged": self.merged, "suggested": suggested, "unworded": self.unworded}


@dataclass(frozen=True)
class Nightly:
    _space: Space
    _db: Database
    _settings: Settings
    _fingerprints: Fingerprints
    _policy_of: PolicyOf
    _models: Models
    _reviews: Reviews

    async def run(self) -> NightlyReport:
        steps = Pass(self._db, self._fingerprints, self._space, self._settings.zone)

        def examine() -> list[Suggestion] | None:
            with self._db.read() as conn:
                if not spaces.state(conn, self._space).version:
                    return None
            return steps.examine(self._policy_of(self._space).pins.budget)

        found = await asyncio.to_thread(examine)
        if found is None:
            return NightlyReport(0, [])
        found, unworded = await self._worded(steps, found)
        suggested = await asyncio.to_thread(
            lambda: [entry for review in steps.record(found) if (entry := self._reviews.describe(review))]
        )
        return NightlyReport(steps.merged, suggested, unworded)

    async def _worded(self, steps: Pass, found: list[Suggestion]) -> tuple[list[Suggestion], str | None]:
        """Every suggestion has words of its own, so a missing or failing model costs only the polish."""
        requests = {
            place: request for place, each in enumerate(found) if (request := reword.request_for(each))
        }
        if not requests or self._settings.extract_model == "none":
            return found, None
        better = list(found)
        try:
            borrowed = self._models.configured()
            prompt = load_prompt(schedule.JOB, self._settings.prompt_dir)
            for place, request in requests.items():
                if await asyncio.to_thread(steps.still_stands, found[place]):
                    answer = await self._models.ask(
                        self._space, borrowed, schedule.JOB, prompt.messages(request)
                    )
                    better[place] = reword.worded(found[place], answer)
        except MemthruError as error:
            return better, error.message
        return better, None
