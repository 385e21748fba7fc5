//! Writes a policy as ONNX, Rust or C. Knows nothing of Burn.
