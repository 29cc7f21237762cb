package shrink

import (
	"context"
	"io"

	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/onnxload"
	"memplan/internal/onnxwrite"
	"memplan/internal/pipeline"
	"memplan/internal/plan"
	"memplan/internal/query/embed"
	"memplan/internal/target/runtimes/tflm"
	"memplan/internal/tflite"
)

// withOffsets returns an edited .tflite model as a file that carries its offsets.
func (j *judge) withOffsets(edited *ir.Model, strategy plan.Strategy) ([]byte, error) {
	file := tflite.Of(edited)
	if edited != file.Model {
		data, err := file.Edited(edited)
		if err != nil {
			return nil, err
		}
		if file, err = tflite.FromBytes(data); err != nil {
			return nil, fault(j.ctx, err)
		}
	}
	req := pipeline.Request{Name: j.Name, Options: plan.Options{Strategy: strategy, Effort: j.Options.Effort}}
	if t := j.given.Target; t.Runtime == &tflm.Definition && len(t.Memories) == 1 {
		req.Options.Target, req.Options.TargetText = j.Options.Target, j.Options.TargetText
	}
	embedded, err := embed.Run(j.ctx, file.Model, req)
	if err != nil {
		return nil, err
	}
	return embedded.Data, nil
}

// Write makes the file of a result, loads that and verifies its plan, and only then copies it to w. The result gets that plan.
// A .tflite model brings its file with it, and from is nil.
func Write(ctx context.Context, w io.Writer, r *Result, req Request, from *onnxload.File) error {
	if file := tflite.Of(r.Model); file != nil && r.data == nil {
		return file.Write(w, r.Model)
	} else if file != nil { // which the search has loaded and planned
		_, err := w.Write(r.data)
		return err
	}
	if r.Model == from.Model {
		return from.CopyTo(w)
	}
	revised, err := from.Revised(func(w io.Writer) error { return onnxwrite.Write(w, from, r.Model) })
	if err != nil {
		return err
	}
	defer func() { _ = revised.Close() }() // it is a temporary file
	if r.searched {                        // the same search would give the same offsets again
		if _, err := pipeline.Recheck(revised.Model, r.After, pipeline.Request{}); err != nil {
			return fault(ctx, err)
		}
		return revised.CopyTo(w)
	}
	sized, err := pipeline.Size(ctx, revised.Model, req.Request)
	if err != nil {
		return fault(ctx, err)
	}
	if r.After, err = planOf(ctx, sized); err != nil {
		return err
	}
	if !r.Fits() {
		return diag.New(diag.Internal, "internal error: once written, the model takes %d bytes and is over the budget", r.After.Required()).
			Try("please report this; a slightly lower --budget gets round it")
	}
	return revised.CopyTo(w)
}
