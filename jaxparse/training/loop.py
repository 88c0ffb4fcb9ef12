"""The one trainer."""

import logging
import math
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field

import jax
import jax.numpy as jnp
import numpy as np

from jaxparse.data.batching import Batcher, Example, coarsen
from jaxparse.draw.progress import progress_bar
from jaxparse.errors import JaxparseError
from jaxparse.parsers.interface import Family, Loss, Params
from jaxparse.runtime import hosts
from jaxparse.runtime.allocator import Trimmer
from jaxparse.runtime.checkpoints import Checkpoints
from jaxparse.runtime.mesh import Placement
from jaxparse.runtime.predictor import Parser
from jaxparse.runtime.saved import save_model
from jaxparse.syntax import Sentence
from jaxparse.training.budget import shapes_for, steps_until
from jaxparse.training.events import Events
from jaxparse.training.folder import RunFolder
from jaxparse.training.optimiser import make_optimiser, rate_factor
from jaxparse.training.recipe import Recipe
from jaxparse.training.signals import HeldSignals
from jaxparse.training.step import TrainState, sharded_step

log = logging.getLogger(__name__)

_ADVICE = "what the run had saved is intact. Start a new one with a lower learning rate"


@jax.jit
def _is_finite(state: TrainState) -> jax.Array:
    return jnp.array([jnp.isfinite(array).all() for array in jax.tree.leaves(state)]).all()


@dataclass
class History:
    """The host's part of a checkpoint.

    Attributes:
        best: The best dev score so far.
        stalled: Evaluations since then.
        halvings: How often the plateau schedule has halved the rate.
        sums: Losses and their `count`, added up since the last line of metrics.
    """

    best: float | None = None
    stalled: int = 0
    halvings: int = 0
    sums: dict[str, float] = field(default_factory=dict)


class Trainer:
    """Trains one objective of one family, keeping checkpoints and the best model in a folder.

    `started` is the `time.monotonic()` from which `max_minutes` counts.
    """

    def __init__(
        self,
        recipe: Recipe,
        family: Family,
        params: Params,
        train: Sequence[Sentence],
        dev: Sequence[Sentence],
        folder: RunFolder,
        started: float,
    ) -> None:
        self.recipe, self.family, self.dev, self.folder = recipe, family, dev, folder
        self.started = started - folder.record["seconds"]
        if recipe.objective not in family.objectives:
            known = ", ".join(family.objectives)
            raise JaxparseError(f"unknown objective {recipe.objective!r}; known: {known}")
        objective = family.objectives[recipe.objective]
        self.placement = placement = Placement.of(recipe.mesh.shards)
        self.examples = objective.examples(train, recipe.seed)
        self._batchers: dict[int, Batcher] = {}
        optimiser = make_optimiser(recipe.optimiser, family.role)
        self.state = placement.put_weights(
            TrainState.create(params, family.role, optimiser, recipe.seed)
        )
        self._step = sharded_step(objective.loss, optimiser, self.state, placement)
        self.history = History()
        self.parser: Parser | None = None
        self._events: Events | None = None

    def run(self) -> None:
        """Trains from the latest checkpoint, if there is one, to the end or to a signal."""
        folder = self.folder
        with ExitStack() as stack:
            signals = stack.enter_context(ExitStack())  # They are delivered after all the rest.
            checkpoints = stack.enter_context(Checkpoints(folder.checkpoints))
            if restored := checkpoints.restore(self.state):
                self.state, self.history = restored[0], History(**restored[1])
                log.info("resuming from step %d", self.state.step)
            folder.rewind(int(self.state.step))
            if self.recipe.tensorboard and hosts.is_lead():
                self._events = stack.enter_context(Events(folder.path))
            folder.update(steps=folder.record["steps"] or self._plan())
            self._train(folder.record["steps"], checkpoints, signals.enter_context(HeldSignals()))

    def _batcher(self, steps: int = sys.maxsize) -> Batcher:
        """The batches of a run of this length. A short run pads more, to compile less."""
        shapes, sentences = shapes_for(steps), self.recipe.batch_sentences
        if shapes not in self._batchers:
            examples = coarsen(self.examples, self.family.cost, shapes)
            cost = (lambda _: 1) if sentences else self.family.cost
            budget = sentences or self.recipe.batch_tokens
            self._batchers[shapes] = Batcher(examples, cost, budget, self.placement.devices)
        return self._batchers[shapes]

    def _plan(self) -> int:
        recipe, whole = self.recipe, self._batcher()
        if recipe.max_minutes is None:
            return recipe.max_steps or math.ceil(recipe.epochs * len(whole))
        state = jax.tree.map(lambda array: array.copy(), self.state)

        def rehearse(batch: Example) -> None:
            nonlocal state
            rows = self.placement.put_batch(batch)
            state, _ = jax.block_until_ready(self._step(state, rows, np.float32(0)))

        dev_batches = len(whole) * len(self.dev) / len(self.examples)
        deadline = self.started + 60 * recipe.max_minutes
        steps = steps_until(deadline, rehearse, self._batcher, dev_batches, recipe.eval_every)
        return min(int(self.state.step) + steps, recipe.max_steps or sys.maxsize)

    def _stalled_out(self) -> bool:
        return self.history.stalled >= (self.recipe.stop_after or math.inf)

    def _train(self, steps: int, checkpoints: Checkpoints, signals: HeldSignals) -> None:
        recipe, step, batcher = self.recipe, int(self.state.step), self._batcher(steps)
        log.info(
            "%d sentences in %d batches of %d shapes; %d steps on %d %s device(s) in %s",
            *(len(self.examples), len(batcher), len(batcher.buckets), steps),
            *(self.placement.devices, jax.default_backend(), self.family.dtype),
        )
        if batcher.occupancy() < 0.5 < self.placement.devices - 1:
            log.warning("most rows are padding; so many devices need larger batches")
        batches = (
            (int(batch["length"].sum()), self.placement.put_batch(batch))
            for batch in batcher.shuffled(recipe.seed, step)
        )
        (words, batch), trim, stop = next(batches), Trimmer(), False
        with progress_bar("training", steps, step, show=hosts.is_lead()) as bar:
            while step < steps and not self._stalled_out() and not stop:
                rate = rate_factor(recipe.optimiser, step, steps, self.history.halvings)
                self.state, loss = self._step(self.state, batch, np.float32(rate))
                step, upcoming = step + 1, next(batches)  # Built while the device works.
                self._add(jax.device_get(loss), step)
                bar.advance(1, words)
                words, batch = upcoming
                trim()

                scores = self._evaluate() if step % recipe.eval_every == 0 or step == steps else {}
                last, stop = step == steps or self._stalled_out(), signals.arrived()
                if scores or last or step % recipe.log_every == 0:
                    bar.note(self._log(step, scores), keep=bool(scores))
                if last or stop or step % recipe.checkpoint_every == 0:
                    self._require_finite()
                    checkpoints.save(step, self.state, asdict(self.history))
                    self.folder.update(seconds=round(time.monotonic() - self.started))

    def _require_finite(self) -> None:
        """A finite loss can have a gradient that is not, whose weights must replace no others."""
        if not _is_finite(self.state):
            raise JaxparseError(f"the weights are not finite at step {self.state.step}; {_ADVICE}")

    def _add(self, loss: Loss, step: int) -> None:
        if not math.isfinite(loss.total):
            raise JaxparseError(f"the loss is {loss.total} at step {step}; {_ADVICE}")
        for name, value in {"count": loss.count, "loss": loss.total, **loss.metrics}.items():
            self.history.sums[name] = self.history.sums.get(name, 0.0) + float(value)

    def _log(self, step: int, scores: dict[str, float]) -> str:
        """Writes a line of metrics, and returns its headline."""
        sums, self.history.sums = self.history.sums, {}
        count = max(sums.pop("count"), 1)
        means = {name: value / count for name, value in sums.items()}
        self.folder.log(line := {"step": step, **means, **scores})
        if self._events:
            self._events.add(line)
        headline = [("loss", means["loss"]), *scores.items()][:2]
        return ", ".join(f"{name} {value:.4g}" for name, value in headline)

    def _evaluate(self) -> dict[str, float]:
        """Scores the dev data and saves the model if it is the best so far."""
        self._require_finite()
        params, history, scores = hosts.whole(self.state.params), self.history, {}
        if self.dev and hosts.is_lead():
            if self.parser:
                self.parser.params = params
            else:
                self.parser = Parser(self.family, params, shards=self.recipe.mesh.shards)
            scores = self.family.score(self.dev, list(self.parser.stream(self.dev)))
        scores = hosts.from_all(scores)[0]
        score = next(iter(scores.values()), None) if self.family.supervised else None
        if score is None or history.best is None or score > history.best:
            history.best, history.stalled = score, 0
            if hosts.is_lead():
                save_model(self.folder.path, self.family, params)
            self.folder.update(scores=scores)
        else:
            history.stalled += 1
            history.halvings += history.stalled % self.recipe.optimiser.patience == 0
        return {f"dev_{name}": value for name, value in scores.items()}
