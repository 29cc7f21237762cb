version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, predeclared, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      # Reports are written to buffers, whose owner checks the one write that can fail.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      ignore-rules: [bacth]
formatters:
  enable: [gofmt]
