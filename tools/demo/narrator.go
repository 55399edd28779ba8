package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"
)

// Terminal styles, as the parameters of an escape sequence.
const (
	plain = "0"
	bold  = "1"
	dim   = "2"
	green = "32"
	cyan  = "36"
)

// progressGap leaves time to read one line of progress before the next.
const progressGap = 1500 * time.Millisecond

// narrator writes the demo's output, in colour on a terminal.
type narrator struct {
	out    *os.File
	styled bool
	start  time.Time

	mu           sync.Mutex
	lastProgress string
	progressAt   time.Time
}

func newNarrator(out *os.File) *narrator {
	return &narrator{out: out, styled: term.IsTerminal(int(out.Fd())) && os.Getenv("NO_COLOR") == "", start: time.Now()}
}

func (n *narrator) line(style, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.styled {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(n.out, text)
}

func (n *narrator) elapsed() time.Duration { return time.Since(n.start) }

func (n *narrator) title(text string)              { n.line(bold, "\n"+text) }
func (n *narrator) say(format string, args ...any) { n.line(plain, "  "+fmt.Sprintf(format, args...)) }
func (n *narrator) command(text string)            { n.line(cyan, "  $ "+text) }
func (n *narrator) quote(text string)              { n.line(dim, "  | "+text) }

// progress shows a line with the time, unless the last was the same or very recent.
func (n *narrator) progress(text string) {
	if text != n.lastProgress && time.Since(n.progressAt) >= progressGap {
		n.lastProgress = text
		n.progressAt = time.Now()
		seconds := int(n.elapsed().Seconds())
		n.say("%d:%02d  %s", seconds/60, seconds%60, text)
	}
}

func (n *narrator) table(rows [][]string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, "    "+strings.Join(row, "\t"))
	}
	_ = table.Flush()
	n.line(plain, "\n"+text.String())
}

// verify states a fact if it holds, and otherwise returns it as an error.
func (n *narrator) verify(holds bool, format string, args ...any) error {
	fact := fmt.Sprintf(format, args...)
	if !holds {
		return fmt.Errorf("this check failed: %s", fact)
	}
	n.line(green, "  ✓ "+fact)
	return nil
}
