"""The small encoders that Curbside ships with, on ONNX Runtime, so that a consult need not import torch.

The graphs are built from the published safetensors. An export would need torch, and would take longer than a consult.
"""
