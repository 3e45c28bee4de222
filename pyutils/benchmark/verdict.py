"""What carries each target's signal: how far the slides got through the gates, and the sentences that say so."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from pyutils.benchmark.carriers import of_predicted_targets
from pyutils.benchmark.gates import Gate, Gates, gates_by_target
from pyutils.benchmark.selection import ALPHA, add_holm, best_encoders, decoders
from pyutils.benchmark.study import Study, rows_of
from pyutils.benchmark.tables import Findings, by_target
from pyutils.benchmark.wording import about_known, alone, clinically, given, interval, measure, scored, unchecked
from pyutils.cohort.degenerate import FEWEST_DIFFERENT
from pyutils.display.formats import rho
from pyutils.tables.families import FAMILIES, GATES, KNOWN, TECHNIQUE, TISSUE
from pyutils.tables.names import TYPE_MIX
from pyutils.tables.parquet import Row

# How far the embedding's ρ must be above the best composition or cell control's.
MARGIN = 0.05


def conclude(found: Findings, study: Study) -> None:
    """Add to every task's findings what needs all of them."""
    found["best_encoders"], found["decoders"] = best_encoders(found, study), decoders(found, study)
    add_holm(found["scores"], lambda row: (row["role"], row["split"]))
    # Embeddings that were pretrained on the folds take no part in the verdict, and are corrected among themselves.
    pretrained = {row["features"] for row in found["scores"] if row["pooling"] == "gecko"}
    add_holm(found["adjusted"], lambda row: (row["gate"], row["features"] in pretrained))
    controls = ("intercept", KNOWN, TYPE_MIX, *study.controls)
    add_holm(
        found["comparisons"], lambda row: (row["against"] in controls and row["against"], row["features"] in pretrained)
    )
    add_holm(found["survival"])
    found["skipped"] = list({(row["what"], row["reason"]): row for row in found["skipped"]}.values())

    of = by_target(
        found, *["scores", "nulls", "adjusted", "adjusted_nulls", "comparisons", "survival", "ceilings", "known"]
    )
    for target, gates in gates_by_target(of, study).items():
        if gates.plain.cells:
            found["verdicts"].append(Judge(target, gates, of[target], study.knowing(target)).row())
    found["carriers"] = of_predicted_targets(found)
    if study.targets.shape[1] and not found["verdicts"]:
        reason = "there is no embedding, so only the controls were run"
        found["skipped"].append({"what": "the verdicts", "reason": reason})


@dataclass(frozen=True)
class Verdict:
    word: str
    opening: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Judge:
    """Each gate's method gives the verdict if the target ends there, and None if it goes on."""

    target: str
    gates: Gates
    found: Findings
    study: Study

    def row(self) -> Row:
        verdict = self._signal() or self._technique() or self._known() or self._tissues() or self._ceiling()
        row: Row = {"target": self.target, "verdict": verdict.word, "features": self.encoder}
        for name, gate in vars(self.gates).items():
            row |= {f"p_{name}": gate.p, f"q_{name}": gate.q}
        sentences = [verdict.opening]
        if strongest := self._strongest:
            row |= {"strongest_control": strongest["against"], "rho_control": strongest["rho_against"]}
            sentences += [f"The strongest control is {alone(strongest, self.study)}"] * self.is_predicted
        if verdict.word in ("beyond_controls", "imprecise_controls"):
            row |= self._about_ceiling()
        sentences += [*verdict.notes, about_known(self._rows("known"), self.study.restated.get(self.target, ()))]
        sentences += map(clinically, self._rows("survival"))
        return row | {"predicted": self.is_predicted, "explanation": " ".join(filter(None, sentences))}

    @property
    def encoder(self) -> str:
        """Past the earlier gates, the verdict is about the encoder that adds most to tissues and cells."""
        gates = self.gates
        past = gates.plain.passed and all(gate.passed or not gate.cells for gate in (gates.technical, gates.known))
        return str(
            (gates.composition if past and gates.composition.p is not None else gates.plain).cells[0]["features"]
        )

    @property
    def is_predicted(self) -> bool:
        """Cross-validation puts the null below chance, so a small p alone is not enough."""
        best = self.gates.plain.cells[0]
        return self.gates.plain.passed and bool(
            best["auc_low"] > 0.5 if best["kind"] == "classes" else best["ci_low"] > 0
        )

    def _rows(self, table: str) -> list[Row]:
        return [row for row in self.found[table] if row["features"] == self.encoder]

    @cached_property
    def _usable(self) -> list[str]:
        return self.study.controls_of(self.target)

    @property
    def _rivals(self) -> list[Row]:
        judged = [family for family in self._usable if FAMILIES[family].gate]
        return [row for row in self._rows("comparisons") if row["against"] in judged]

    @property
    def _strongest(self) -> Row | None:
        return max(self._rivals, key=lambda row: row["rho_against"], default=None)

    @property
    def _opening(self) -> str:
        subject = (
            "The given predictions follow it"
            if self.gates.plain.cells[0]["model"] == "given"
            else "The slides predict it"
        )
        return f"{subject} ({scored(self.gates.plain.of(self.encoder))})"

    def _after(self, gate: Gate) -> str:
        own = gate.of(self.encoder)
        return f"adjusting for {given(own)} (ρ = {interval(own)}, {gate.said})"

    def _signal(self) -> Verdict | None:
        plain, best, study = self.gates.plain, self.gates.plain.of(self.encoder), self.study
        if plain.p is None:
            return Verdict("inconclusive", f"It could not be scored: {best['reason']}.")
        if study.targets.shape[1] / (1 + study.permutations) > ALPHA:
            return Verdict(
                "inconclusive", f"{study.permutations} permutations are too few for any test to reach {ALPHA}."
            )
        # Classes are shuffled within sites from the start, so those that follow the site fail even the plain test.
        by_site = best["kind"] == "classes" and "site" in self._usable and best["ci_low"] > 0
        if (self.is_predicted or by_site) and self._sites_determine_it():
            unseen = [row for row in self._rows("scores") if row["split"] == "site" and row["rho"] is not None]
            return Verdict(
                "untestable",
                f"{self._opening}, but it hardly differs within a site, so it cannot be told from the site.",
                tuple(f"With whole sites held out, that is {measure(row)}." for row in unseen),
            )
        if self.is_predicted:
            return None
        technical = self.gates.technical
        if (
            by_site
            and technical.cells
            and not technical.passed
            and (technical.of(self.encoder).get("fall_low") or 0) > 0
        ):
            return Verdict("confounded", f"{self._opening}, but not within sites ({plain.said}).")
        why = f"{plain.said}, but its interval reaches chance" if plain.passed else plain.said
        return Verdict("no_signal", f"The slides were not shown to predict it ({scored(best)}, {why}).")

    def _sites_determine_it(self) -> bool:
        if "site" not in self._usable:
            return False
        patients = self.study.patients(self.target, self.study.sites)
        pairs = zip(self.study.sites[patients], rows_of(self.study.targets[self.target], patients), strict=True)
        # The counts rise, so each site keeps that of its commonest value.
        commonest = {site: count for (site, _), count in reversed(Counter(pairs).most_common())}
        return len(patients) - sum(commonest.values()) < FEWEST_DIFFERENT

    def _technique(self) -> Verdict | None:
        if not (gate := self.gates.technical).cells or gate.passed:
            return None
        if gate.p is None:
            return Verdict("inconclusive", f"{self._opening}, but {gate.cells[0]['reason']}.")
        if gate.of(self.encoder)["fall_low"] > 0:
            return Verdict("confounded", f"{self._opening}, but the signal goes after {self._after(gate)}.")
        unsure = f"it was shown neither to survive nor to fall on {self._after(gate)}"
        return Verdict("inconclusive", f"{self._opening}, but {unsure}.")

    def _known(self) -> Verdict | None:
        if not (gate := self.gates.known).cells or gate.passed:
            return None
        if gate.p is None:
            return Verdict("inconclusive", f"{self._opening}, but {gate.cells[0]['reason']}.")
        return Verdict(
            "not_beyond_known", f"{self._opening}, but nothing was shown to remain after {self._after(gate)}."
        )

    def _tissues(self) -> Verdict | None:
        gate, lacking = self.gates.composition, unchecked(GATES[TECHNIQUE], self._usable)
        if not gate.cells:
            return self._unmeasured(lacking)
        if gate.p is None or not self._mix:
            reason = gate.cells[0].get("reason") or "its composition and cells could not be compared with them"
            return Verdict("inconclusive", f"{self._opening}, but {reason}.", (lacking,))
        if gate.passed and self._mix["difference"] >= MARGIN:
            return None
        short = f"add to the mix of tissues and cells ({self._adjusted})"
        if gate.passed:
            short = (
                f"lead the mix of tissues and cells by {MARGIN}, although they add something to it ({self._adjusted})"
            )
        return Verdict("not_beyond_composition", f"{self._opening}, but were not shown to {short}.", self._notes)

    def _unmeasured(self, lacking: str) -> Verdict:
        """Tissue types come from the embedding's own features. They can show that a mix suffices, and no more."""
        passed = [own for own in (self.gates.technical, self.gates.known) if own.cells]
        held = f", also after {self._after(passed[-1])}" if passed else ""
        notes = ["With no composition or cell control, it is not known whether the mix of tissues carries the signal."]
        for mix in (row for row in self._rows("comparisons") if row["against"] == TYPE_MIX):
            own = (
                f"The shares of the tissue types alone give ρ = {rho(mix['rho_against'])}; the embedding's lead is "
                f"{interval(mix, 'difference')}."
            )
            if mix["difference"] < MARGIN:
                short = f"but do not lead their own mix of tissue types by {MARGIN}"
                return Verdict("not_beyond_composition", f"{self._opening}{held}, {short}.", (own, lacking))
            notes.append(f"{own} Those types are too rough a measure for that lead to count.")
        return Verdict("controls_missing", f"{self._opening}{held}.", (*notes, lacking))

    @property
    def _mix(self) -> Row | None:
        """The composition or cell control that the embedding leads least."""
        mixes = (row for row in self._rivals if row["against"] in GATES[TISSUE])
        return min(mixes, key=lambda row: row["difference"], default=None)

    @property
    def _adjusted(self) -> str:
        return f"adjusted ρ = {interval(self.gates.composition.cells[0])}, {self.gates.composition.said}"

    @property
    def _notes(self) -> tuple[str, ...]:
        mix, components = self._mix, self.gates.composition.cells[0]["components"]
        return (
            f"Among tissues and cells, the strongest is {alone(mix, self.study)}"
            if mix and mix is not self._strongest
            else "",
            f"The controls were reduced to {components} principal components." if components else "",
            unchecked([family for families in GATES.values() for family in families], self._usable),
        )

    def _about_ceiling(self) -> Row:
        """`reliability` is the one at which the controls, measured perfectly, would score as the embedding does."""
        cell = self.gates.corrected.cells[0]
        unseen = cell.get("rho_unseen_sites")
        return {
            "ceiling": cell["ceiling"],
            "reliability_assumed": cell["reliability"],
            "reliability": (max(cell["rho_controls"], 0) / cell["rho"]) ** 2 if cell["rho"] > 0 else None,
            "lead_is_lost": None if unseen is None else bool(unseen - cell["rho_controls_unseen_sites"] < MARGIN),
        }

    def _ceiling(self) -> Verdict:
        gate, about = self.gates.corrected, self._about_ceiling()
        cell, link = gate.cells[0], "beyond" if gate.passed else "and add to"
        sentences = [
            f"{self._opening}, {link} the measured {given(self.gates.composition.cells[0])} ({self._adjusted}).",
            f"Measured perfectly, tissues and cells could reach {rho(cell['ceiling'])}. "
            f"The slides reach {rho(cell['rho'])} ({gate.said})"
            + ("." if gate.passed else ", so their lead could be the same things, measured better."),
            f"That takes the controls' reliability to be {rho(cell['reliability'])}"
            + (
                f", and would not hold below {rho(about['reliability'])}."
                if gate.passed and about["reliability"]
                else "."
            ),
        ]
        if about["lead_is_lost"]:
            sentences.append(
                f"On unseen hospitals the lead is gone: the slides have ρ = {rho(cell['rho_unseen_sites'])}, and "
                f"tissues and cells {rho(cell['rho_controls_unseen_sites'])}."
            )
        return Verdict("beyond_controls" if gate.passed else "imprecise_controls", " ".join(sentences), self._notes)
