package shapes_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/aws/shapes"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

func TestEveryShapeSurvivesTheWireInShortPages(t *testing.T) {
	account := awssimtest.Start(t, awssim.Config{Behavior: awssim.Behavior{ShortPages: true}})
	got, err := shapes.Describe(t.Context(), ec2.NewFromConfig(account.Config))
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff(builtin.Shapes(), got))
}

func TestFromConvertsEC2sDescription(t *testing.T) {
	card := func(index, interfaces int32) types.NetworkCardInfo {
		return types.NetworkCardInfo{NetworkCardIndex: &index, MaximumNetworkInterfaces: &interfaces}
	}
	info := types.InstanceTypeInfo{
		ProcessorInfo: &types.ProcessorInfo{SupportedArchitectures: []types.ArchitectureType{"i386", "x86_64"}},
		VCpuInfo:      &types.VCpuInfo{DefaultVCpus: new(int32(2))},
		MemoryInfo:    &types.MemoryInfo{SizeInMiB: new(int64(4096))},
		NetworkInfo: &types.NetworkInfo{
			MaximumNetworkInterfaces: new(int32(10)), DefaultNetworkCardIndex: new(int32(1)), NetworkCards: []types.NetworkCardInfo{card(0, 8), card(1, 2)},
		},
	}
	s, ok := shapes.From(&info)
	require.True(t, ok)
	assert.Equal(t, "amd64", s.Arch)
	assert.EqualValues(t, 2, s.Interfaces, "the default card's limit")

	info.ProcessorInfo.SupportedArchitectures = []types.ArchitectureType{"arm64_mac"}
	_, ok = shapes.From(&info)
	assert.False(t, ok, "a Mac")
	_, ok = shapes.From(&types.InstanceTypeInfo{InstanceType: "new.large"})
	assert.False(t, ok, "a type with no description")
}
