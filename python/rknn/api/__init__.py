from rknn.api.rknn import RKNN

__all__ = ["RKNN"]
