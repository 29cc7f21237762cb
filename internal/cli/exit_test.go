package cli

import (
	"strings"
	"testing"
)

func TestAPanicBecomesAMessage(t *testing.T) {
	for _, debugging := range []string{"", "1"} {
		t.Setenv("MEMPLAN_DEBUG", debugging)
		var stderr strings.Builder
		status := (&app{stderr: &stderr}).exit(recovering(func() error { panic("lost\x1b[2J") }))
		got := stderr.String()
		if status != 2 || !strings.HasPrefix(got, `error: internal error: lost\x1b[2J`) || strings.Contains(got, "goroutine") != (debugging != "") {
			t.Errorf("MEMPLAN_DEBUG=%s: exit %d\n%s", debugging, status, got)
		}
	}
}
