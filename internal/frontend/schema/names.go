package schema

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
)

// irregularWords matches the words that would otherwise be split in the wrong place, such as IPv6 and IDs.
var irregularWords = regexp.MustCompile(`IPv|[GM]iB|(ID|IP|ENI|AMI|CPU|GPU)s`)

// SnakeCase returns a JSON name in Terraform's style: kmsKeyID becomes kms_key_id.
func SnakeCase(name string) string {
	letters := []rune(irregularWords.ReplaceAllStringFunc(name, func(word string) string { return word[:1] + strings.ToLower(word[1:]) }))
	var snake strings.Builder
	for i, letter := range letters {
		afterLower := i > 0 && !unicode.IsUpper(letters[i-1])
		beforeLower := i > 0 && i+1 < len(letters) && unicode.IsLower(letters[i+1])
		startsWord := afterLower || beforeLower
		if startsWord && unicode.IsUpper(letter) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(letter))
	}
	return snake.String()
}

var wordOrQuotation = regexp.MustCompile(`"(\\.|[^"\\])*"|\w+`)

// SnakeNames returns a function that rewrites the names of the kind's fields, in a description or
// message, in Terraform's style. It leaves quoted values alone.
func (k *Kind) SnakeNames() func(text string) string {
	names := map[string]string{}
	k.Root.Walk(func(f *Field) { names[f.Name] = f.SnakeName })
	return func(text string) string {
		return wordOrQuotation.ReplaceAllStringFunc(text, func(word string) string {
			return cmp.Or(names[word], word)
		})
	}
}
