package simulate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCataloguesAsSpreadsheetsSaveThem(t *testing.T) {
	const line = "m5.large,amd64,2,8192,0,,3,10,0,nitro,false,0.096\n"
	clean := catalogHeader + "\n" + line
	for name, text := range map[string]string{
		"clean":                clean,
		"a mark and CR":        "\ufeff" + strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":           strings.ReplaceAll(clean, ",", ";"),
		"tabs":                 strings.ReplaceAll(clean, ",", "\t"),
		"spaces and capitals":  strings.ReplaceAll(strings.ToUpper(catalogHeader)+"\n"+line, ",", ", "),
		"lines that are blank": clean + "  \n,,,,,,,,,,,\n",
	} {
		market, err := ReadCatalog(strings.NewReader(text), []string{"a"})
		require.NoError(t, err, name)
		assert.Equal(t, map[string]float64{"m5.large": 0.096}, market.OnDemand, name)
	}
}

func TestACatalogueThatIsNotTextNamesTheLine(t *testing.T) {
	_, err := ReadCatalog(strings.NewReader(catalogHeader+"\nm5.large\x00"), []string{"a"})
	assert.ErrorContains(t, err, "line 2: ")
}

func TestTooLargeACatalogueIsRefused(t *testing.T) {
	_, err := ReadCatalog(strings.NewReader(catalogHeader+strings.Repeat("\n", maxCatalogBytes)), []string{"a"})
	assert.ErrorContains(t, err, "larger than 4 MiB")

	lines := []string{catalogHeader}
	for i := range maxCatalogTypes + 1 {
		lines = append(lines, fmt.Sprintf("m%d.large,amd64,2,8192,0,,3,10,0,nitro,false,0.096", i))
	}
	_, err = ReadCatalog(strings.NewReader(strings.Join(lines, "\n")), []string{"a"})
	assert.ErrorContains(t, err, "more than 10000 instance types")
}
