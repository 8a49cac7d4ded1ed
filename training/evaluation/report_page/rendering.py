"""Fills the page's template. The result is one file, which loads nothing else."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from training.evaluation.evaluate import Evaluation, Overlap
from training.evaluation.metrics import calibration_bins, confusion, dispatch_curve
from training.evaluation.report_page import charts, tables, wording
from training.wording import Language, load_templates

_FOLDER = Path(__file__).parent


def render(evaluation: Evaluation, overlap: Overlap, language: Language) -> str:
    templates = load_templates(_FOLDER, language)
    templates.filters["score"] = "{:.3f}".format
    script = (_FOLDER / "sorting.js").read_text(encoding="utf-8")
    decisions, truth, manifest = evaluation.decisions, evaluation.truth, evaluation.classifier.manifest
    pairs, curve = confusion(decisions, truth), dispatch_curve(decisions, truth)
    target = manifest.recipe["target_accuracy"]
    return templates.get_template("page.html").render(
        figures=wording.FIGURES,
        review_reasons=wording.REVIEW_REASONS,
        unknown_tag=wording.UNKNOWN_TAG,
        unproven_tag=wording.UNPROVEN_TAG,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        file=evaluation.rows[0].table.location.path.name,
        manifest=manifest,
        target=target,
        metrics=evaluation.metrics,
        cautions=wording.cautions(evaluation, overlap),
        dispatch=charts.dispatch_chart(curve, evaluation.metrics, target),
        calibration=charts.calibration_chart(calibration_bins(decisions, truth)),
        departments=tables.departments(evaluation, pairs),
        matrix=tables.matrix(pairs),
        mistakes=tables.worst_mistakes(evaluation),
    )
