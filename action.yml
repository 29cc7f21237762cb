name: memplan
description: Fail when an ONNX model is over its memory budget or has grown since its baseline.
inputs:
  model:
    description: The ONNX file. Without it, every model in memplan.yaml is checked.
    default: ""
  budget:
    description: The most memory that the model may take, such as 512KiB.
    default: ""
  baseline:
    description: A JSON plan that the model may not outgrow.
    default: ""
  tolerance:
    description: The growth that is allowed over the baseline, such as 2% or 4KiB.
    default: ""
  args:
    description: More flags for memplan check, split at blanks, such as --dim batch=1.
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build memplan
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/memplan/" ./cmd/memplan
    - name: Check
      shell: bash
      # The inputs arrive as variables, so that none is ever read as shell code.
      env:
        MODEL: ${{ inputs.model }}
        BUDGET: ${{ inputs.budget }}
        BASELINE: ${{ inputs.baseline }}
        TOLERANCE: ${{ inputs.tolerance }}
        ARGS: ${{ inputs.args }}
      run: |
        set -f
        "$RUNNER_TEMP/memplan/memplan" check --format github --summary "$GITHUB_STEP_SUMMARY" \
          ${BUDGET:+--budget "$BUDGET"} ${BASELINE:+--baseline "$BASELINE"} ${TOLERANCE:+--tolerance "$TOLERANCE"} \
          $ARGS ${MODEL:+-- "$MODEL"}
