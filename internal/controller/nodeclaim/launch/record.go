package launch

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
)

// record is one launch, stored from before its call until its outcome is on its claims.
// Later releases must be able to read and replay it.
type record struct {
	// Request's token is also the launch's ID, which its instances carry as a tag.
	Request  fleet.Request `json:"request"`
	Revision string        `json:"revision"`
	Claims   []string      `json:"claims"`
	OpenedAt metav1.Time   `json:"openedAt"`

	// stored is the record's text in the ConfigMap, once it has one.
	stored string
}

func (rec record) id() string   { return rec.Request.Token }
func (rec record) pool() string { return rec.Request.Tags[v1.TagNodePool] }

// size is how many bytes the record takes of the ConfigMap.
func (rec record) size() int { return len(rec.id()) + len(rec.stored) }

// claimsOf returns the names of the records' claims.
func claimsOf(records []record) sets.Set[string] {
	all := sets.New[string]()
	for _, rec := range records {
		all.Insert(rec.Claims...)
	}
	return all
}

// storedRecord is the JSON form of a record. The options of 60 types in 6 zones take about 70 KiB, and a
// twentieth of that when compressed. All that a person would look for stays readable.
type storedRecord struct {
	record
	// GzippedOptions stands for Request.Options. Release v0.1.0 stored those as they are.
	GzippedOptions []byte `json:"gzippedOptions,omitempty"`
}

func encodeRecord(rec record) (string, error) {
	var options bytes.Buffer
	compressor := gzip.NewWriter(&options)
	if err := errors.Join(json.NewEncoder(compressor).Encode(rec.Request.Options), compressor.Close()); err != nil {
		return "", err
	}
	rec.Request.Options = nil
	text, err := json.Marshal(storedRecord{record: rec, GzippedOptions: options.Bytes()})
	return string(text), err
}

func decodeRecord(text string) (record, error) {
	stored := storedRecord{record: record{stored: text}}
	if err := json.Unmarshal([]byte(text), &stored); err != nil || stored.GzippedOptions == nil {
		return stored.record, err
	}
	options, err := gzip.NewReader(bytes.NewReader(stored.GzippedOptions))
	if err != nil {
		return record{}, err
	}
	err = json.NewDecoder(options).Decode(&stored.Request.Options)
	return stored.record, err
}

// ledgerData is what the ConfigMap of launches holds.
type ledgerData struct {
	byID map[string]record
	// damaged are the keys that hold no record. They are not written back.
	damaged []string
}

// ledgerCodec keeps each record under its ID. One damaged key leaves the others readable.
type ledgerCodec struct {
	// known spares decoding the records that have been read before.
	known map[string]record
}

func (ledgerCodec) Encode(content ledgerData) (map[string]string, error) {
	data := make(map[string]string, len(content.byID))
	for id, rec := range content.byID {
		data[id] = rec.stored
	}
	return data, nil
}

func (c ledgerCodec) Decode(data map[string]string) (ledgerData, error) {
	content := ledgerData{byID: make(map[string]record, len(data))}
	for _, id := range slices.Sorted(maps.Keys(data)) {
		rec, known := c.known[id]
		var err error
		if !known || rec.stored != data[id] {
			rec, err = decodeRecord(data[id])
		}
		if err != nil || rec.id() != id {
			content.damaged = append(content.damaged, id)
			continue
		}
		content.byID[id] = rec
	}
	return content, nil
}
