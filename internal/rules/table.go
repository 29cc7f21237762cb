// Package rules holds the shape rule of each operator, a file for each family.
package rules

import (
	"strings"
	"sync"

	"memplan/internal/shape"
)

// Table returns the rule of every operator that has no subgraphs. The caller must not change it.
var Table = sync.OnceValue(func() shape.Table {
	t := table{}
	t.addTensorRules()
	t.followFormulas()
	t.addLayerRules()
	t.addContainerRules()
	return shape.Table(t)
})

type table shape.Table

// The domains that have rules.
const (
	onnx      = ""
	onnxML    = "ai.onnx.ml"
	microsoft = "com.microsoft"
)

// add gives rule to each operator in names, which spaces separate.
func (t table) add(domain, names string, rule shape.Rule) {
	for name := range strings.FieldsSeq(names) {
		t[shape.Op{Domain: domain, Name: name}] = rule
	}
}
