package discovery

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/singleflight"
)

const (
	answerLifetime = 15 * time.Second
	pageSize       = 1000
)

// answers remembers what AWS said. Failures are not remembered.
type answers struct {
	flights    singleflight.Group
	mu         sync.Mutex
	byQuestion map[string]answer
}

type answer struct {
	value any
	asked time.Time
}

// ask returns a recent answer to the question, or else fetches one. Answers are shared, so callers must not change them.
func ask[T any](l *lookup, topic string, question any, fetch func() (T, error)) (T, error) {
	var zero T
	encoded, err := json.Marshal(question)
	if err != nil {
		return zero, fmt.Errorf("encode the question about %s: %w", topic, err)
	}
	key, a := topic+string(encoded), &l.answers
	remember := func() (any, error) {
		value, err := fetch()
		if err == nil {
			a.mu.Lock()
			defer a.mu.Unlock()
			maps.DeleteFunc(a.byQuestion, func(_ string, old answer) bool { return l.now.Sub(old.asked) >= answerLifetime })
			a.byQuestion[key] = answer{value, l.now}
		}
		return value, err
	}
	a.mu.Lock()
	known, ok := a.byQuestion[key]
	a.mu.Unlock()

	value := known.value
	switch {
	case l.fresh:
		value, err = remember()
	case !ok || l.now.Sub(known.asked) >= answerLifetime:
		value, err, _ = a.flights.Do(key, remember)
	}
	if err != nil {
		return zero, err
	}
	return value.(T), nil
}

type paginator[Page any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*ec2.Options)) (Page, error)
}

// collect reads every page. A page may be empty although more follow.
func collect[Page, Item any](ctx context.Context, pages paginator[Page], items func(Page) []Item) ([]Item, error) {
	var all []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// filters returns one filter for each tag and for each field that has a value. Wildcards in values stay wildcards.
func filters(tags, fields map[string]string) []ec2types.Filter {
	var list []ec2types.Filter
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if fields[name] != "" {
			list = append(list, ec2types.Filter{Name: &name, Values: []string{fields[name]}})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, ec2types.Filter{Name: new("tag:" + key), Values: []string{tags[key]}})
	}
	return list
}
