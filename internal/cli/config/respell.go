package config

import (
	"regexp"
	"strconv"
	"strings"

	"memplan/internal/pipeline/options"
)

// offeredFlag matches a flag as diag.Flag spells it. It also matches a name in double quotes, to pass over what that holds.
var offeredFlag = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|--([a-z-]+) (?:'((?:'\\''|[^'])*)'|(N\b|[^\s;]*[0-9=][^\s;]*))`)

// AsKeys spells the options that a hint offers as the keys of an entry, since a config file is checked without flags.
// It returns "" if the hint offers none.
func AsKeys(hint string) string {
	var keys []string
	for _, o := range options.Table {
		var values []string
		for _, offered := range offeredFlag.FindAllStringSubmatch(hint, -1) {
			if offered[1] == o.Flag {
				values = append(values, strings.ReplaceAll(offered[2], `'\''`, "'")+strings.TrimRight(offered[3], ",."))
			}
		}
		switch {
		case len(values) == 0:
		case o.MapKey == "":
			keys = append(keys, keyOf(o)+": "+values[0])
		default:
			for i, text := range values {
				name, value, _ := options.SplitName(text, "")
				values[i] = scalar(name) + ": " + scalar(value)
			}
			keys = append(keys, keyOf(o)+": {"+strings.Join(values, ", ")+"}")
		}
	}
	return strings.Join(keys, ", ")
}

var plainScalar = regexp.MustCompile(`^\w[\w./-]*$`)

func scalar(text string) string {
	if plainScalar.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}
