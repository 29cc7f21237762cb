version: 1
models:
  - model: ../cases/chain.onnx
    name: chain
    baseline: plan.json
    tolerance: 2%
  - model: ../cases/named_dims.onnx
    name: on the board
    dims: {batch: 1..8}
    target: board.yaml
    io: keep
    budget: 4KiB
    arena_budgets: {npu_sram: 1KiB}
    count_weights: true
