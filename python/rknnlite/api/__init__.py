from rknnlite.api.rknn_lite import RKNNLite

__all__ = ["RKNNLite"]
