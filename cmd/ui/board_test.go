package ui

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"tg/configstack/graph"
)

func TestViewFitsAnyTerminal(t *testing.T) {
	var nodes []*graph.Node
	for i := range 60 {
		nodes = append(nodes, &graph.Node{Name: fmt.Sprintf("%02d/日本語\x1b[2J\n%s", i, strings.Repeat("x", i)), Needs: nodes[:i/30*5]})
	}
	queue, err := graph.NewQueue(nodes, graph.Forward)
	if err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	b := newBoard(queue, now)
	for i, node := range nodes[:25] {
		b.start(node, now)
		if b.note(node, []byte("\x1b[1m語\t\x1b]0;title\a\xff")); i%5 == 0 {
			b.end(graph.Result{Node: node, Status: graph.Failed, Err: errors.New("one\ntwo")})
		}
	}
	for _, height := range []int{1, 2, 3, 5, 8, 24, 200} {
		for width := 1; width < 120; width += 3 {
			lines := b.view(func(_ style, text string) string { return text }, now, width, height)
			if len(lines) != min(maxViewLines, height/2) {
				t.Errorf("%d lines at the height %d", len(lines), height)
			}
			for _, line := range lines {
				if uniseg.StringWidth(line) >= width || strings.ContainsFunc(line, unicode.IsControl) {
					t.Fatalf("at the width %d: %q", width, line)
				}
			}
		}
	}
}
