package simulate

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
	"github.com/tenon-sh/tenon/internal/core/catalog/offline"
)

const catalogHeader = "name,arch,vcpus,memory_mib,gpus,gpu_manufacturer,max_enis,ipv4_per_eni,local_nvme_gb,hypervisor,bare_metal,on_demand_usd_per_hour"

// EC2 has about 1,000 instance types, whose catalogue takes under 100 KiB.
const (
	maxCatalogBytes = 4 << 20
	maxCatalogTypes = 10_000
)

// ReadCatalog reads instance types from CSV, and offers each on demand in every zone.
// What the columns do not say of a known type, such as its GPU's name, comes from the built-in catalogue.
func ReadCatalog(in io.Reader, zones []string) (*catalog.Market, error) {
	reader, err := newTableReader(in)
	if err != nil {
		return nil, err
	}
	header, err := reader.Read()
	if err != nil {
		return nil, fmt.Errorf("read the header, which must be %s: %w", catalogHeader, err)
	}
	for i, column := range header {
		header[i] = strings.ToLower(strings.TrimSpace(column))
	}
	for column := range strings.SplitSeq(catalogHeader, ",") {
		if !slices.Contains(header, column) {
			return nil, fmt.Errorf("line 1: column %s is missing; the header must be %s", column, catalogHeader)
		}
	}
	known := map[string]catalog.Shape{}
	for _, shape := range builtin.Shapes() {
		known[shape.Name] = shape
	}
	var shapes []catalog.Shape
	prices := map[string]float64{}
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if fields != nil && strings.TrimSpace(strings.Join(fields, "")) == "" {
			continue
		} else if err != nil {
			return nil, err
		}
		if len(shapes) == maxCatalogTypes {
			return nil, fmt.Errorf("it lists more than %d instance types; list those of one region", maxCatalogTypes)
		}
		r := row{header: header, fields: fields}
		shape := r.shape(known[r.text("name")])
		price := r.price()
		if _, listed := prices[shape.Name]; listed || shape.Name == "" {
			r.fail("name", "a name that no other line has")
		}
		if r.err != nil {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, r.err)
		}
		shapes = append(shapes, shape)
		prices[shape.Name] = price
	}
	if len(shapes) == 0 {
		return nil, errors.New("it lists no instance type; add a line for each")
	}
	return offline.OnDemand(shapes, prices, zones), nil
}

// newTableReader takes a table as spreadsheets save it: in their encodings, and with semicolons or tabs.
func newTableReader(in io.Reader) (*csv.Reader, error) {
	text, err := io.ReadAll(io.LimitReader(in, maxCatalogBytes+1))
	if len(text) > maxCatalogBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; keep only the columns %s", maxCatalogBytes>>20, catalogHeader)
	}
	if err != nil {
		return nil, err
	}
	if text, err = source.ToUTF8(text); err != nil {
		return nil, err
	}
	// Excel for Mac can end lines with a carriage return alone, which encoding/csv does not take.
	table := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(text))
	reader := csv.NewReader(strings.NewReader(table))
	header, _, _ := strings.Cut(table, "\n")
	if at := strings.IndexAny(header, ",;\t"); at >= 0 {
		reader.Comma = rune(header[at])
	}
	return reader, nil
}

// row reads the fields of one line, and keeps the first error.
type row struct {
	header, fields []string
	err            error
}

func (r *row) text(column string) string {
	return strings.TrimSpace(r.fields[slices.Index(r.header, column)])
}

func (r *row) fail(column, want string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s is %q; write %s", column, r.text(column), want)
	}
}

func (r *row) number(column string, least int64) int64 {
	n, err := strconv.ParseInt(r.text(column), 10, 32)
	// An empty field counts as 0.
	malformed := err != nil && r.text(column) != ""
	if malformed || n < least {
		r.fail(column, fmt.Sprintf("a whole number of %d or more", least))
	}
	return n
}

func (r *row) price() float64 {
	const column = "on_demand_usd_per_hour"
	price, err := strconv.ParseFloat(r.text(column), 64)
	if err != nil || math.IsNaN(price) || math.IsInf(price, 0) || price < 0 {
		r.fail(column, "dollars an hour, such as 0.096")
	}
	return price
}

func (r *row) shape(s catalog.Shape) catalog.Shape {
	s.Name = r.text("name")
	s.Arch = r.text("arch")
	s.Hypervisor = r.text("hypervisor")
	if s.Arch != "amd64" && s.Arch != "arm64" {
		r.fail("arch", "amd64 or arm64")
	}
	s.VCPUs = r.number("vcpus", 1)
	s.MemoryMiB = r.number("memory_mib", 1)
	s.GPU.Count = r.number("gpus", 0)
	s.GPU.Manufacturer = r.text("gpu_manufacturer")
	s.Interfaces = r.number("max_enis", 0)
	s.IPv4PerInterface = r.number("ipv4_per_eni", 0)
	s.InstanceStoreGB = r.number("local_nvme_gb", 0)
	s.InstanceStoreNVMe = s.InstanceStoreGB > 0
	var err error
	if s.BareMetal, err = strconv.ParseBool(r.text("bare_metal")); err != nil {
		r.fail("bare_metal", "true or false")
	}
	return s
}
