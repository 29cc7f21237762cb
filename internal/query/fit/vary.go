package fit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"memplan/internal/base/diag"
	"memplan/internal/infer"
	"memplan/internal/pipeline/options"
)

// maxFactor limits the terms of a Vary and a Problem's Max, so that no dimension overflows.
const maxFactor = 1 << 31

// Vary is a dimension that follows the searched value n as Scale*n + Offset.
type Vary struct {
	Name          string
	Scale, Offset int64
}

// String spells v as --vary takes it.
func (v Vary) String() string {
	formula := "n"
	if v.Scale != 1 {
		formula = fmt.Sprint(v.Scale, "n")
	}
	if v.Offset != 0 {
		formula += fmt.Sprintf("%+d", v.Offset)
	}
	return strings.TrimSuffix(v.Name+"="+formula, "=n")
}

// ParseVary reads values of --vary: "seq", "height,width", "width=2n" or "total=n+1". A model with just one
// dimension that follows from no other needs no value.
func (p *Planner) ParseVary(texts []string) ([]Vary, error) {
	switch free := p.free(); {
	case len(texts) == 0 && len(free) == 1:
		texts = free
	case len(texts) == 0:
		return nil, diag.New(diag.Usage, "fit needs --vary, the dimension to search").Try("%s", p.listDims())
	}
	var list []Vary
	for _, text := range texts {
		parsed, err := parseVary(text, p.known)
		if err != nil {
			return nil, diag.New(diag.Usage, "%v", err).At(diag.Flag("vary", text))
		}
		list = append(list, parsed...)
	}
	for i := range list {
		var err error
		if list[i].Name, err = p.Resolve("vary", list[i].Name); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (p *Planner) listDims() string {
	if free := p.free(); len(free) > 0 {
		return "its dimensions are " + strings.Join(free, ", ")
	}
	if p.model.Flatbuffer != nil {
		return "a .tflite file stores every shape; convert the model at each size, and check those"
	}
	if p.model.Frozen {
		return "shrink has fixed its sizes, and its tiles suit no others; shrink the original model at each size"
	}
	if fixed := infer.FixedAxes(p.model); len(fixed) > 0 {
		return "every dimension of this model is fixed; name an input's axis, as in " + diag.Flag("vary", fixed[0])
	}
	return "every dimension of this model is fixed; export it with a dynamic axis"
}

// parseVary takes a known name whole, even if it holds a comma or an equals sign.
func parseVary(text string, known []string) ([]Vary, error) {
	parts := []string{text}
	if name, _, _ := options.SplitName(text, ""); !slices.Contains(known, text) && !slices.Contains(known, name) {
		parts = strings.Split(text, ",")
	}
	list := make([]Vary, len(parts))
	for i, part := range parts {
		list[i] = Vary{Name: part, Scale: 1}
		if slices.Contains(known, part) {
			continue
		}
		name, formula, err := options.SplitName(part, "")
		if err != nil {
			list[i].Name = strings.TrimSpace(part)
			continue
		}
		if list[i], err = parseFormula(formula); err != nil {
			return nil, err
		}
		list[i].Name = strings.TrimSpace(name)
	}
	return list, nil
}

func parseFormula(formula string) (Vary, error) {
	scale, offset, found := strings.Cut(strings.ToLower(strings.ReplaceAll(formula, " ", "")), "n")
	sign := int64(1)
	if strings.HasPrefix(offset, "-") {
		sign = -1
	} else if offset != "" && offset[0] != '+' {
		found = false
	}
	a, errA := options.ParsePositive(cmp.Or(strings.TrimSuffix(scale, "*"), "1"))
	b, errB := options.ParseCount(strings.TrimPrefix(cmp.Or(offset, "0"), "-"))
	if !found || errA != nil || errB != nil || a > maxFactor || b > maxFactor {
		return Vary{}, errors.New("after = comes a formula in the searched value n, as in width=2n or total=n+1; --max sets a limit")
	}
	return Vary{Scale: a, Offset: sign * b}, nil
}
