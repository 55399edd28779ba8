package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// These limits hold for all the files of one command together, since all stay in memory.
const (
	maxBytes = 64 << 20
	// maxPlanBytes is for what `terraform show -json` prints, which is kept as text and covers much more than nodes.
	maxPlanBytes = 512 << 20
	// maxSeparators bounds the parser's memory, which maxBytes does not: a value takes a few hundred bytes,
	// however short its text. In what kubectl prints, maxBytes hold about 3 million.
	maxSeparators = 4_000_000
	// maxAliased is how many values aliases may add. A few lines of nested aliases can stand for billions.
	maxAliased = 1_000_000
)

const (
	// maxFiles is how many manifests a folder may hold. More suggests a wrong folder, such as a home directory.
	maxFiles = 20_000
	// maxDepth bounds recursion, and is several times the depth of any Kubernetes object.
	maxDepth = 100
	// maxObjectValues is more than fit in the 1.5 MiB in which Kubernetes stores an object.
	maxObjectValues = 200_000
	// maxReports is how many faults of one kind are listed for one file or object.
	maxReports = 50
)

const moreErrors = "there are more errors from here on; correct those above first"

// usage is how much of the limits the files so far have taken.
type usage struct{ bytes, planBytes, separators, aliased int }

// limitError says that the input as a whole is too large, so that no more of it is worth reading.
type limitError struct{ message string }

func (e *limitError) Error() string { return e.message }

// subject names what has reached a limit.
func (u *usage) subject() string {
	if u.bytes > 0 {
		return "with the files before this one, the input"
	}
	return "the input"
}

func (u *usage) tooManyBytes(limit int) error {
	return &limitError{fmt.Sprintf("%s is larger than %d MiB; leave out what is not needed", u.subject(), limit>>20)}
}

// readText returns a file's text, unless it is larger than what is left of the limit for its kind.
func (u *usage) readText(in io.Reader) ([]byte, error) {
	buffered := bufio.NewReaderSize(in, headBytes)
	// A failure shows again when the rest is read, and a character that is cut in two does not matter here.
	start, _ := buffered.Peek(headBytes)
	if isZip(start) {
		return nil, whyNotZip(start)
	}
	start, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), start)
	limit, used := maxBytes, u.bytes
	if showHead.Match(start) {
		limit, used = maxPlanBytes, u.planBytes
	}
	data, err := io.ReadAll(io.LimitReader(buffered, int64(limit-used+1)))
	if err != nil {
		return nil, err
	}
	if used+len(data) > limit {
		return nil, u.tooManyBytes(limit)
	}
	return ToUTF8(data)
}

// admit refuses a text before it is parsed if that would take too much memory.
func (u *usage) admit(text []byte) error {
	if u.bytes+len(text) > maxBytes {
		return u.tooManyBytes(maxBytes)
	}
	u.separators += countSeparators(text)
	if u.separators > maxSeparators {
		return &limitError{fmt.Sprintf("%s has too many values: more than %d separators, such as colons, commas and dashes; "+
			"leave out what is not needed", u.subject(), maxSeparators)}
	}
	u.bytes += len(text)
	// This directive would put its text in front of every tag that names it.
	if bytes.HasPrefix(text, []byte("%TAG")) || bytes.Contains(text, []byte("\n%TAG")) || bytes.Contains(text, []byte("\r%TAG")) {
		return errors.New("manifests take no %TAG directive; remove it")
	}
	return nil
}

// countSeparators counts the characters that can begin an entry, an item or a comment in YAML or JSON.
// None makes more than two values. It counts those inside text too, since only parsing could tell them apart.
func countSeparators(text []byte) int {
	count := 0
	for i, char := range text {
		switch char {
		case ':', ',', '[', '{', '?', '#':
			count++
		case '-':
			if inWord := i+1 < len(text) && text[i+1] > ' ' && text[i+1] <= '~'; !inWord {
				count++
			}
		}
	}
	return count
}
