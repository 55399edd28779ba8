package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
)

// tolerance is how far a family's rate may miss a price before the type becomes an exception.
const tolerance = 0.002

func readPrices(path string) (map[string]float64, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("the file is empty")
	}
	name := slices.Index(rows[0], "name")
	price := slices.Index(rows[0], "on_demand_usd_per_hour")
	if name < 0 || price < 0 {
		return nil, errors.New("the header needs the columns name and on_demand_usd_per_hour")
	}
	listed := map[string]float64{}
	for i, row := range rows[1:] {
		if listed[row[name]], err = strconv.ParseFloat(row[price], 64); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+2, err)
		}
	}
	return listed, nil
}

// fitRates gives each family its median price per vCPU, and lists the types that this misses.
func fitRates(all []catalog.Shape, listed map[string]float64) builtin.PriceList {
	rates := map[string][]float64{}
	for _, s := range all {
		if price := listed[s.Name]; price > 0 {
			family, _, _ := strings.Cut(s.Name, ".")
			rates[family] = append(rates[family], price/float64(s.VCPUs))
		}
	}
	list := builtin.PriceList{PerVCPU: map[string]float64{}, Exceptions: map[string]float64{}}
	for family, r := range rates {
		slices.Sort(r)
		list.PerVCPU[family] = math.Round(r[len(r)/2]*1e9) / 1e9
	}
	for _, s := range all {
		fitted, _ := list.Price(s.Name, s.VCPUs)
		if price := listed[s.Name]; price > 0 && math.Abs(fitted-price) > tolerance*price {
			list.Exceptions[s.Name] = price
		}
	}
	return list
}
