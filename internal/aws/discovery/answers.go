package discovery

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const (
	answerLifetime = 15 * time.Second
	// maxAnswers is room for the selectors of hundreds of classes. Beyond it, AWS is only asked more often.
	maxAnswers = 4096
	pageSize   = 1000
)

// ask returns a recent answer to the question, or else fetches one. Answers are shared, so callers must not change them.
func ask[T any](l *lookup, topic string, question any, fetch func() (T, error)) (T, error) {
	var zero T
	encoded, err := json.Marshal(question)
	if err != nil {
		return zero, fmt.Errorf("encode the question about %s: %w", topic, err)
	}
	key := topic + string(encoded)
	remember := func() (any, error) {
		value, err := fetch()
		if err == nil {
			// The age counts from the start of the resolution, so that a slow call does not prolong it.
			l.answers.Add(key, value, answerLifetime-l.clock.Since(l.now))
		}
		return value, err
	}
	value, cached := l.answers.Get(key)
	switch {
	case l.fresh:
		value, err = remember()
	case !cached:
		value, err, _ = l.flights.Do(key, remember)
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
