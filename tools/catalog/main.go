// Command catalog rewrites the built-in catalogue. Shapes come from
// DescribeInstanceTypes, wherever the usual AWS settings point: an account, or
// moto, which serves the real shapes. Prices come from a CSV file with the
// columns name and on_demand_usd_per_hour.
//
//	go run ./tools/catalog -prices FILE -date 2026-07-20
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/tenon-sh/tenon/internal/aws/shapes"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

const region = "us-east-1"

func main() {
	prices := flag.String("prices", "", "CSV `file` of Linux on-demand list prices in "+region)
	date := flag.String("date", "", "the `day` of those prices, as YYYY-MM-DD")
	out := flag.String("out", "internal/core/catalog/builtin", "`folder` to write to")
	flag.Parse()
	if err := run(context.Background(), *prices, *date, *out); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, pricesPath, date, out string) error {
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return fmt.Errorf("-date: %w", err)
	}
	listed, err := readPrices(pricesPath)
	if err != nil {
		return fmt.Errorf("-prices: %w", err)
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
	if err != nil {
		return fmt.Errorf("load AWS settings: %w", err)
	}
	all, err := shapes.Describe(ctx, ec2.NewFromConfig(cfg))
	if err != nil {
		return err
	}
	shapesJSON, err := onePerLine(all)
	if err != nil {
		return err
	}
	list := fitRates(all, listed)
	list.Date = date
	list.Region = region
	pricesJSON, err := json.MarshalIndent(list, "", "  ")
	if err != nil {
		return fmt.Errorf("encode prices: %w", err)
	}
	return errors.Join(
		os.WriteFile(filepath.Join(out, "shapes.json"), shapesJSON, 0o600),
		os.WriteFile(filepath.Join(out, "prices.json"), append(pricesJSON, '\n'), 0o600),
	)
}

// onePerLine encodes an array so that a diff shows which types changed.
func onePerLine(all []catalog.Shape) ([]byte, error) {
	lines := make([][]byte, len(all))
	for i := range all {
		var err error
		if lines[i], err = json.Marshal(&all[i]); err != nil {
			return nil, fmt.Errorf("encode %s: %w", all[i].Name, err)
		}
	}
	return fmt.Appendf(nil, "[\n%s\n]\n", bytes.Join(lines, []byte(",\n"))), nil
}
