package aws

import (
	"context"
	"maps"
	"slices"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Filter matches any of the values exactly; wildcards in them stay text. It demands
// a value because a filter without one may match everything.
func Filter(name, value string, more ...string) ec2types.Filter {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)
	values := append([]string{value}, more...)
	for i, v := range values {
		values[i] = literal.Replace(v)
	}
	return ec2types.Filter{Name: &name, Values: values}
}

// MaxFilterValues is how many values to put in one filter, leaving room for
// other filters under EC2's limit of 200 a call.
const MaxFilterValues = 190

// EC2Tags returns tags in EC2's form, sorted so that equal tags make an equal request.
func EC2Tags(tags map[string]string) []ec2types.Tag {
	list := make([]ec2types.Tag, 0, len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, ec2types.Tag{Key: new(key), Value: new(tags[key])})
	}
	return list
}

// TagMap is the reverse of EC2Tags.
func TagMap(list []ec2types.Tag) map[string]string {
	tags := make(map[string]string, len(list))
	for _, t := range list {
		tags[awssdk.ToString(t.Key)] = awssdk.ToString(t.Value)
	}
	return tags
}

// PageSize is the most results that most of EC2's describe calls return at once.
const PageSize int32 = 1000

// Paginator is any paginator of the SDK.
type Paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// Collect returns the items of every page. A page may be empty although more follow.
func Collect[Page, Options, Item any](ctx context.Context, pages Paginator[Page, Options], items func(Page) []Item) ([]Item, error) {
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
