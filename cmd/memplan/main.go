// Memplan says how much memory an ONNX model needs to run, and at which offset each tensor lives.
package main

import (
	"os"

	"memplan/internal/cli"
)

func main() {
	paceCollector()
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
