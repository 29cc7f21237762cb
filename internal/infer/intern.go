package infer

import (
	"memplan/internal/ir"
	"memplan/internal/shape"
)

// plainShape is all there is to know of most tensors: a type and a few constant dimensions.
type plainShape struct {
	dtype ir.DType
	rank  int
	dims  [5]int64
}

// interned lets equal Infos be one, since a large model has few distinct shapes and keeps them to the end.
type interned map[plainShape]*shape.Info

func (known interned) of(info *shape.Info) *shape.Info {
	key := plainShape{dtype: info.DType, rank: len(info.Dims)}
	plain := info.Kind == ir.TensorKind && info.Presence == shape.NotOptional && info.Count == nil && info.Data == nil && info.Cause == nil
	if !plain || !info.Ranked || key.rank > len(key.dims) {
		return info
	}
	for i, d := range info.Dims {
		var constant bool
		if key.dims[i], constant = d.Const(); !constant {
			return info
		}
	}
	if known[key] == nil {
		known[key] = info
	}
	return known[key]
}
