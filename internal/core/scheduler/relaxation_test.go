package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPreferenceIsGivenUpAloneBeforeOthersGoWithIt(t *testing.T) {
	const a, b, c preferences = 1, 2, 4
	var class podClass
	class.listLevels(3)
	assert.Equal(t, []preferences{a | b | c, a | b, a | c, b | c, a, b, c, 0}, class.levels)
}
