package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The table in docs/architecture.md is the order of the layers, so the page cannot go stale.
func TestImportsRunDownTheArchitecturePage(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	rank := map[string]int{}
	for _, cell := range regexp.MustCompile("(?m)^\\| (`[^|]*`) \\|").FindAllStringSubmatch(string(page), -1) {
		for name := range strings.SplitSeq(cell[1], ", ") {
			rank[strings.Trim(name, "`")] = len(rank) + 1
		}
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	layer := func(path string) string {
		inner, ours := strings.CutPrefix(path, "memplan/internal/")
		if !ours {
			return ""
		}
		name, _, _ := strings.Cut(inner, "/")
		return name
	}
	unseen := len(rank)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from := layer(paths[0])
		if rank[from] == 0 {
			t.Errorf("the page does not list %s", from)
		} else if strings.HasSuffix(paths[0], "internal/"+from) {
			unseen--
		}
		for _, path := range paths[1:] {
			if to := layer(path); to != "" && rank[to] < rank[from] {
				t.Errorf("%s imports %s, which the page lists above it", paths[0], path)
			}
		}
	}
	if unseen != 0 {
		t.Errorf("the page lists %d packages that do not exist", unseen)
	}
}
