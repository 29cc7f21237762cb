package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/onnxload"
	"memplan/internal/onnxwrite"
	"memplan/internal/pipeline"
	"memplan/internal/pipeline/options"
	"memplan/internal/plan"
	"memplan/internal/tflite"
)

// source is an argument that has been opened: a model, or a saved plan.
type source struct {
	modelFile // nil for a saved plan
	Model     *ir.Model
	saved     *plan.Plan
	path      string
}

// modelFile is an open ONNX or .tflite file.
type modelFile interface {
	io.Closer
	ExternalFiles() []string
	Twins() [][]ir.GraphID
	Write(w io.Writer, edited *ir.Model) error
}

type onnxFile struct{ *onnxload.File }

func (f onnxFile) Write(w io.Writer, edited *ir.Model) error {
	return onnxwrite.Write(w, f.File, edited)
}

func (s *source) setONNX(f *onnxload.File, err error) error {
	if err == nil {
		s.modelFile, s.Model = onnxFile{f}, f.Model
	}
	return err
}

func (s *source) close() {
	if s.modelFile != nil {
		_ = s.Close() // it was only read
	}
}

// open loads a model or a saved plan from a file, or from stdin for "-".
func (a *app) open(path string) (*source, error) { return a.openWith(path, plan.Read) }

// openWith is open with the reader of a JSON file.
func (a *app) openWith(path string, read func([]byte) (*plan.Plan, error)) (*source, error) {
	s := &source{path: path}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return s, s.setONNX(onnxload.Open(path)) // which says what to give in its place
	}
	r, size, err := a.openInput(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(64) // an error comes again when the rest is read
	switch {
	case tflite.Recognize(head):
		var f *tflite.File
		if f, err = openTFLite(r, buffered, size, path); err == nil {
			s.modelFile, s.Model = f, f.Model
		}
	case looksLikeJSON(head) || strings.EqualFold(filepath.Ext(path), ".json"):
		var data []byte
		if data, err = readAll(buffered, size, path); err == nil {
			if s.saved, err = read(data); err != nil {
				err = about(path, cmp.Or(onnxload.Mistaken(data), err))
			}
		}
	case size < 0:
		err = s.setONNX(onnxload.FromReader(buffered))
	default:
		if err = s.setONNX(onnxload.Open(path)); err == nil {
			for _, location := range s.ExternalFiles() {
				a.needed.add(filepath.Join(filepath.Dir(path), location))
			}
		}
	}
	return s, err
}

// looksLikeJSON looks past a byte-order mark, blanks and the zero halves of UTF-16. No ONNX file starts so.
func looksLikeJSON(head []byte) bool {
	for _, b := range head {
		if bytes.IndexByte([]byte("\xef\xbb\xbf\xfe\xff\x00 \t\r\n"), b) < 0 {
			return b == '{'
		}
	}
	return false
}

// openModel is open for a command that needs the graph itself.
func (a *app) openModel(path string) (*source, error) {
	s, err := a.open(path)
	if err == nil && s.saved != nil {
		return nil, about(path, diag.New(diag.Usage, "this is a saved plan, and the model itself is needed").Try("give the model's file"))
	}
	return s, err
}

func (a *app) readPlan(path string, read func([]byte) (*plan.Plan, error)) (*plan.Plan, error) {
	data, err := a.readFile(path)
	if err != nil {
		return nil, err
	}
	p, err := read(data)
	return p, about(path, err)
}

// about puts an input's name before an error, if there is one.
func about(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", diag.Text(inputName(path)), err)
}

// request turns the flags into a request to plan the model at path.
func (a *app) request(f *modelFlags, path string) (pipeline.Request, error) {
	s, err := a.withTargetFile(f.Settings)
	return a.newRequest(path, s, f.strict), err
}

func (a *app) newRequest(path string, s options.Settings, strict bool) pipeline.Request {
	return pipeline.Request{Name: filepath.Base(inputName(path)), Dims: s.Dims, Options: s.Options, Strict: strict, Observe: a.passObserver()}
}

// openRequest is openModel and request together.
func (a *app) openRequest(path string, f *modelFlags) (*source, pipeline.Request, error) {
	req, err := a.request(f, path)
	if err != nil {
		return nil, req, err
	}
	s, err := a.openModel(path)
	return s, req, err
}

// plan plans a model, with a progress line, and prints the warnings. A plan that does not fit its target's
// memories comes back beside the error that says so.
func (a *app) plan(s *source, req pipeline.Request) (*plan.Plan, error) {
	var stop func()
	req.Progress, stop = a.startProgress("planning")
	p, err := s.plan(req)
	stop()
	if p != nil {
		a.warn(p.Warnings)
	}
	return p, err
}

// plan is app.plan in silence, and so may run side by side with others.
func (s *source) plan(req pipeline.Request) (*plan.Plan, error) {
	if s.saved == nil {
		p, err := pipeline.Plan(context.Background(), s.Model, req)
		return p, about(s.path, err)
	}
	asked := options.Settings{Dims: req.Dims, Options: req.Options}
	if differing := asked.Departures(options.AsPlanned(s.saved)); len(differing) > 0 {
		return nil, about(s.path, diag.New(diag.Usage, "a saved plan cannot be planned again with %s", differing[0]).Try("give the model's file"))
	}
	p := *s.saved
	p.AssumedDims = asked.Unbound(p.AssumedDims)
	if req.Strict && len(p.AssumedDims) > 0 {
		return nil, about(s.path, diag.New(diag.Usage, "the plan takes %q as 1, and no dimension may be assumed", p.AssumedDims[0]).
			Try("plan the model with the real sizes in %s", diag.AtOne(p.AssumedDims)))
	}
	return &p, about(s.path, p.Misfit())
}

// loadPlan plans the model at path, or reads it if it is a saved plan. Its results are those of app.plan.
func (a *app) loadPlan(path string, f *modelFlags) (*plan.Plan, error) {
	req, err := a.request(f, path)
	if err != nil {
		return nil, err
	}
	s, err := a.open(path)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return a.plan(s, req)
}

// statusOf is what a command returns once it has printed p.
func statusOf(p *plan.Plan) error {
	if p.Status == plan.Incomplete {
		return exitUnknown
	}
	return nil
}
