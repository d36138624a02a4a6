"""OpenCV's BRISQUE, loaded from this package's weights: OpenCV's wheels come without them."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from hlu_utils.labels.brisque import live_model


def opencv_brisque() -> "cv2.quality.QualityBRISQUE":  # only OpenCV's contrib build has it
    """A scorer with its model loaded; `.compute(bgr_image)[0]` is the clamped score."""
    with tempfile.TemporaryDirectory() as folder:
        model_path, range_path = write_model_files(Path(folder))
        return cv2.quality.QualityBRISQUE.create(str(model_path), str(range_path))


def write_model_files(folder: Path) -> tuple[Path, Path]:
    """Write the regression and the feature ranges as the two YAML files that OpenCV reads."""
    model = live_model()
    n_vectors, n_features = model.support_vectors.shape
    vectors = "\n".join(f"    - {_sequence(vector)}" for vector in model.support_vectors)
    model_path, range_path = folder / "brisque_model_live.yml", folder / "brisque_range_live.yml"
    # C, p and term_criteria only steer training, but OpenCV checks them when it loads a model.
    model_path.write_text(f"""%YAML:1.0
---
opencv_ml_svm:
  format: 3
  svmType: EPS_SVR
  kernel:
    type: RBF
    gamma: {model.gamma}
  C: 1024.0
  p: 0.1
  term_criteria: {{ epsilon: 0.001 }}
  var_count: {n_features}
  sv_total: {n_vectors}
  support_vectors:
{vectors}
  decision_functions:
    -
      sv_count: {n_vectors}
      rho: {model.rho}
      alpha: {_sequence(model.coefficients)}
""")
    ranges = cv2.FileStorage(str(range_path), cv2.FILE_STORAGE_WRITE)
    ranges.write("range", model.feature_range.astype(np.float32))
    ranges.release()
    return model_path, range_path


def _sequence(values: np.ndarray) -> str:
    return "[ " + ",\n        ".join(f"{value:.17e}" for value in values) + " ]"
