"""Export to ONNX and to a model directory."""
