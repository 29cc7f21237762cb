package infer_test

import (
	"path/filepath"
	"strings"
	"testing"

	"memplan/internal/infer"
	"memplan/internal/ir"
	"memplan/internal/onnxload"
	"memplan/internal/onnxtext"
)

func benchmark(b *testing.B, name string, m *ir.Model, bound dims) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := infer.Run(m, infer.Binding{Dims: bound}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkModels sizes each model with every free dimension in 1..256.
func BenchmarkModels(b *testing.B) {
	paths, _ := filepath.Glob("../../testdata/models/*.onnx")
	for _, path := range paths {
		file, err := onnxload.Open(path)
		if err != nil {
			b.Fatal(err)
		}
		bound := dims{}
		for _, name := range infer.FreeDims(file.Model) {
			bound[name] = between(1, 256)
		}
		benchmark(b, strings.TrimSuffix(filepath.Base(path), ".onnx"), file.Model, bound)
		_ = file.Close() // it was only read
	}
}

func BenchmarkLoops(b *testing.B) {
	benchmark(b, "billion", onnxtext.Model(b, looping("1000000000", "x", always+grows)), nil)
	benchmark(b, "nested", onnxtext.Model(b, nested(50)), nil)
}
