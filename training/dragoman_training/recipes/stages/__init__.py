"""The kinds of stage. To add one, subclass `Stage` and name it in `KINDS`."""

from dragoman_training.recipes.stage import Stage
from dragoman_training.recipes.stages import learning, scoring, storing, text

KINDS: dict[str, type[Stage]] = {
    "download": text.DownloadStage,
    "hold-out": text.HoldOutStage,
    "prepare": text.PrepareStage,
    "select": text.SelectStage,
    "merge": text.MergeStage,
    "back-translate": text.BackTranslationStage,
    "distil": text.DistillationStage,
    "train": learning.TrainStage,
    "search": learning.SearchStage,
    "export": storing.ExportStage,
    "import": storing.ImportStage,
    "tune": storing.TuneStage,
    "route": storing.RouteStage,
    "evaluate": scoring.EvaluateStage,
    "curves": scoring.CurvesStage,
}
