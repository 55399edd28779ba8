package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
)

// A replay that lost or gained a field would be another request, which EC2 refuses under the same token.
func TestEveryReleasesRecordIsReadWhole(t *testing.T) {
	paths, err := filepath.Glob("../../../../test/upgrade/testdata/*/launch.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		stored, err := os.ReadFile(path)
		require.NoError(t, err)
		rec, err := decodeRecord(string(stored))
		require.NoError(t, err)
		assert.NotEmpty(t, rec.Request.Options, path)

		// The options are stored in one of two forms, and the record is written again in the same.
		var form storedRecord
		require.NoError(t, json.Unmarshal(stored, &form))
		again, err := json.Marshal(rec)
		require.NoError(t, err)
		if form.GzippedOptions != nil {
			text, err := encodeRecord(rec)
			require.NoError(t, err)
			again = []byte(text)
		}
		assert.JSONEq(t, string(stored), string(again), path)
	}
}

// largestRecord asks for as many types as a request may, in six zones.
func largestRecord(pool string) record {
	rec := record{Request: fleet.Request{Token: string(uuid.NewUUID()), Count: 1, Tags: map[string]string{v1.TagNodePool: pool}}}
	for i := range maxTypes * 6 {
		rec.Request.Options = append(rec.Request.Options, fleet.Option{
			Template: fmt.Sprintf("tenon/%s-e142699417/3ec83c78f56adf0e7f%02d", pool, i/6%12), Type: fmt.Sprintf("m%d.2xlarge", i/6),
			Zone: fmt.Sprintf("us-east-1%c", 'a'+i%6), SubnetID: fmt.Sprintf("subnet-090398a9f6bf3b6c%d", i%6), ImageID: "ami-052887074aeb93c5f",
		})
	}
	return rec
}

func TestARecordIsReplayedAsItWasWritten(t *testing.T) {
	rec := largestRecord("a")
	text, err := encodeRecord(rec)
	require.NoError(t, err)
	read, err := decodeRecord(text)
	require.NoError(t, err)
	assert.Equal(t, rec.Request, read.Request)
}

func TestPoolsInDoubtLeaveRoomForTheNextAndTheLedgerFitsAConfigMap(t *testing.T) {
	open := map[string]record{}
	fill := func(pool string) (launches int) {
		rec := largestRecord(pool)
		var err error
		rec.stored, err = encodeRecord(rec)
		require.NoError(t, err)
		for checkRoom(open, rec) == nil {
			open[string(uuid.NewUUID())] = rec
			launches++
		}
		return launches
	}
	assert.Greater(t, fill("first"), 100)
	for i := range 5 {
		assert.Positive(t, fill(fmt.Sprint("next-", i)))
	}
	for i := range 20 {
		fill(fmt.Sprint("last-", i))
	}
	bytes := 0
	for id, rec := range open {
		bytes += len(id) + len(rec.stored)
	}
	assert.Less(t, bytes, 1<<20)
}

func TestADamagedKeyIsRemovedAndTheOthersStay(t *testing.T) {
	f := newFixture(t, "a")
	stored := f.ledger.configMap.Object().DeepCopy()
	stored.Data["truncated"] = `{"request":{"tok`
	stored.Data["renamed"] = stored.Data[f.record.id()]
	stored.Data["not-gzip"] = `{"request":{"token":"not-gzip"},"gzippedOptions":"AAAA"}`
	require.NoError(t, f.Client.Update(t.Context(), stored))

	launchIDs, claimNames, err := Open(t.Context(), f.APIReader)
	require.NoError(t, err)
	assert.Equal(t, sets.New(f.record.id()), launchIDs)
	assert.Equal(t, sets.New("a"), claimNames)

	ledger, err := f.refreshLedger(t.Context())
	require.NoError(t, err)
	assert.Len(t, ledger.configMap.Object().Data, 1)
	assert.Contains(t, <-f.events.Events,
		`LaunchRecordDamaged Removed unreadable launch records, whose instances are adopted or removed as orphans: ["not-gzip" "renamed" "truncated"]`)
}

func TestAClaimThatAnotherProcessMayHaveLaunchedIsNotRecorded(t *testing.T) {
	f := newFixture(t, "a")
	same, err := f.refreshLedger(t.Context())
	require.NoError(t, err)
	assert.Same(t, f.ledger, same, "our own write was taken for another's")

	other := &Reconciler{Client: f.Client, APIReader: f.APIReader}
	theirs, err := other.refreshLedger(t.Context())
	require.NoError(t, err)
	require.NoError(t, theirs.open(t.Context(), f.Client, largestRecord("a")))

	// A task that was started before that write fails even after the ledger has been read again.
	_, err = f.refreshLedger(t.Context())
	require.NoError(t, err)
	err = same.open(t.Context(), f.Client, largestRecord("a"))
	require.Error(t, err)
	assert.False(t, errors.As(err, new(*ledgerFullError)))
}
