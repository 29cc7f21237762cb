package fit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"memplan/internal/settings"
)

// maxFactor limits the terms of a Vary and a Problem's Max, so that no dimension overflows.
const maxFactor = 1 << 31

// Vary is a dimension that follows the searched value n as Scale*n + Offset.
type Vary struct {
	Name          string
	Scale, Offset int64
}

// ParseVary reads "seq", "height,width", "width=2n" or "total=n+1". known are the model's dimensions, one of which
// is taken whole whatever its name holds.
func ParseVary(text string, known []string) ([]Vary, error) {
	parts := []string{text}
	if name, _, _ := settings.SplitName(text, ""); !slices.Contains(known, text) && !slices.Contains(known, name) {
		parts = strings.Split(text, ",")
	}
	list := make([]Vary, len(parts))
	for i, part := range parts {
		list[i] = Vary{Name: part, Scale: 1}
		if slices.Contains(known, part) {
			continue
		}
		name, formula, err := settings.SplitName(part, "")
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
	a, errA := settings.ParsePositive(cmp.Or(strings.TrimSuffix(scale, "*"), "1"))
	b, errB := settings.ParseCount(cmp.Or(strings.TrimPrefix(offset, "-"), "0"))
	if !found || errA != nil || errB != nil || a > maxFactor || b > maxFactor {
		return Vary{}, errors.New("after = comes a formula in the searched value n, as in width=2n or total=n+1; --max sets a limit")
	}
	return Vary{Scale: a, Offset: sign * b}, nil
}
