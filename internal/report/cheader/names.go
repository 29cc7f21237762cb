package cheader

import (
	"fmt"
	"hash/fnv"
	"strings"
)

// maxIdentifier is the most characters of a name that go into an identifier.
const maxIdentifier = 120

// Identifier keeps a name's ASCII letters, in upper case, and digits, with one underscore for each
// run of anything else between them.
func Identifier(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !isLetter(r) && (r < '0' || r > '9') })
	id := strings.ToUpper(strings.Join(words, "_"))
	return strings.TrimRight(id[:min(len(id), maxIdentifier)], "_")
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// identifiers gives each name its own identifier. Where several want the same one, none gets it:
// each gets a hash of its name as well. So when a model gains a clashing name, code that uses the
// plain identifier stops compiling, and never silently means another tensor.
func identifiers(names []string) []string {
	ids := make([]string, len(names))
	claims := make(map[string]int, len(names))
	for i, name := range names {
		ids[i] = Identifier(name)
		claims[ids[i]]++
	}
	for i, name := range names {
		if ids[i] != "" && claims[ids[i]] == 1 {
			continue
		}
		hash := fnv.New32a()
		fmt.Fprint(hash, name)
		// Plain identifiers have no lower-case letter, so these cannot meet one.
		id := strings.TrimPrefix(fmt.Sprintf("%s_x%08x", ids[i], hash.Sum32()), "_")
		if claims[id]++; claims[id] > 1 {
			id = fmt.Sprintf("%s_%d", id, claims[id])
		}
		ids[i] = id
	}
	return ids
}

func literal(s string) string { return `"` + escaped(s) + `"` }

// escaped writes s in plain ASCII that forms no trigraph, and can end neither a string nor a comment.
func escaped(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || strings.IndexByte(`"\?*`, c) >= 0 {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
