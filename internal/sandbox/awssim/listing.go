package awssim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// maxFilterValues is EC2's limit for all the filters of one call together.
const maxFilterValues = 200

// listing is how one of EC2's describe calls selects, pages and renders a kind of resource.
type listing[T any] struct {
	// set is the reply's element.
	set string
	// idParam lists the IDs to describe, and notFound is the code if one is unknown.
	idParam, notFound string
	id                func(T) string
	// minPage and maxPage bound MaxResults. With alwaysPaged, maxPage is also its default.
	minPage, maxPage int
	alwaysPaged      bool
	// fields are the filters by name, apart from those on tags.
	fields map[string]func(T) string
	tags   func(T) map[string]string
	render func(T) markup
}

func (l *listing[T]) describe(c *Cloud, r *request, items []T) (markup, *apiError) {
	if err := c.authorize(r, access{resource: "*"}); err != nil {
		return "", err
	}
	items, err := l.named(r, items)
	if err != nil {
		return "", err
	}
	if items, err = l.filtered(c, r, items); err != nil {
		return "", err
	}
	size := r.num("MaxResults")
	outOfRange := size < l.minPage || size > l.maxPage
	if r.has("MaxResults") && outOfRange {
		return "", fail("InvalidParameterValue", "Value ( %d ) for parameter maxResults is invalid. Expecting a value from %d to %d.", size, l.minPage, l.maxPage)
	}
	if l.alwaysPaged {
		size = cmp.Or(size, l.maxPage)
	}
	items, next := page(c, items, l.id, size, r.str("NextToken"))
	return set(l.set, items, l.render) + text("nextToken", next), nil
}

// named narrows items to the IDs in the request, if it has any. One unknown ID fails the call.
func (l *listing[T]) named(r *request, items []T) ([]T, *apiError) {
	ids := r.strs(l.idParam)
	if len(ids) == 0 {
		return items, nil
	}
	if r.has("MaxResults") {
		return nil, fail("InvalidParameterCombination", "The parameter %s cannot be used with the parameter maxResults", l.idParam)
	}
	missing := sets.New(ids...)
	var found []T
	for _, item := range items {
		if id := l.id(item); missing.Has(id) {
			missing.Delete(id)
			found = append(found, item)
		}
	}
	if len(missing) > 0 {
		return nil, fail(l.notFound, "The IDs '%s' do not exist", strings.Join(sets.List(missing), ", "))
	}
	return found, nil
}

func (l *listing[T]) filtered(c *Cloud, r *request, items []T) ([]T, *apiError) {
	total := 0
	for _, f := range r.list("Filter") {
		name := f.str("Name")
		patterns := f.strs("Value")
		total += len(patterns)
		if total > maxFilterValues {
			return nil, fail("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxFilterValues)
		}
		matches := l.matcher(name, patterns)
		if matches == nil {
			return nil, fail("InvalidParameterValue", "The filter '%s' is invalid", name)
		}
		if len(patterns) > 0 || c.cfg.Behavior.ValuelessFilterMatchesNothing {
			items = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !matches(item) })
		}
	}
	return items, nil
}

// matcher returns the predicate of a filter, or nil if this kind of resource has no such filter.
func (l *listing[T]) matcher(name string, patterns []string) func(T) bool {
	if field, ok := l.fields[name]; ok {
		return func(item T) bool { return matchesAnyGlob(patterns, field(item)) }
	}
	if l.tags == nil {
		return nil
	}
	if key, ok := strings.CutPrefix(name, "tag:"); ok {
		return func(item T) bool {
			value, ok := l.tags(item)[key]
			return ok && matchesAnyGlob(patterns, value)
		}
	}
	if name != "tag-key" {
		return nil
	}
	return func(item T) bool {
		return slices.ContainsFunc(sortedKeys(l.tags(item)), func(key string) bool { return matchesAnyGlob(patterns, key) })
	}
}

// page cuts one page from items; size 0 is all of them. The token is a position
// in the order of IDs, so items that come and go between pages displace no others.
func page[T any](c *Cloud, items []T, id func(T) string, size int, token string) (part []T, next string) {
	byID := func(a, b T) int { return strings.Compare(id(a), id(b)) }
	if !slices.IsSortedFunc(items, byID) {
		items = slices.SortedFunc(slices.Values(items), byID)
	}
	_, from, _ := strings.Cut(token, ":")
	start, _ := slices.BinarySearchFunc(items, from, func(item T, from string) int { return strings.Compare(id(item), from) })
	items = items[start:]
	n := len(items)
	if size > 0 {
		n = min(n, size)
	}
	if c.cfg.Behavior.ShortPages {
		if size > 0 {
			n = c.random.IntN(n + 1)
		}
		items = slices.Clone(items)
		c.random.Shuffle(n, func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	if n < len(items) {
		// Tokens differ even after an empty page, because paginators stop at a repeated one.
		c.pages++
		next = strconv.Itoa(c.pages) + ":" + id(items[n])
	}
	return items[:n], next
}

func matchesAnyGlob(patterns []string, s string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return matchesGlob(p, s) })
}

// matchesGlob matches s against a pattern in which * and ? are wildcards, and a backslash makes the next character plain.
func matchesGlob(pattern, s string) bool {
	p, i := 0, 0 // The positions in pattern and s.
	// After a mismatch, the last * takes one more character and matching resumes from these positions.
	retryP, retryI := -1, 0
	for i < len(s) {
		escaped := p+1 < len(pattern) && pattern[p] == '\\'
		matchesOne := p < len(pattern) && matchesByte(pattern[p], s[i])
		switch {
		case escaped && pattern[p+1] == s[i]:
			p, i = p+2, i+1
		case p < len(pattern) && pattern[p] == '*':
			p++
			retryP, retryI = p, i
		case !escaped && matchesOne:
			p, i = p+1, i+1
		case retryP >= 0:
			retryI++
			p, i = retryP, retryI
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

func matchesByte(pattern, b byte) bool { return pattern == '?' || pattern == b }
