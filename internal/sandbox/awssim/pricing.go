package awssim

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// SetPrice changes the on-demand price that the Pricing API lists for a type. Its spot prices follow.
func (c *Cloud) SetPrice(instanceType string, perHour float64) {
	defer c.lock()()
	if t := c.catalog.byName[instanceType]; t != nil {
		t.price = perHour
	}
}

// SetSpotPrice fixes a spot price, which otherwise is 30% to 40% of on-demand.
func (c *Cloud) SetSpotPrice(instanceType, zone string, perHour float64) {
	defer c.lock()()
	c.spotPrices[instanceType+" "+zone] = perHour
}

func (c *Cloud) spotPrice(t *instanceType, zone string) float64 {
	key := t.Name + " " + zone
	if price, ok := c.spotPrices[key]; ok {
		return price
	}
	share := 0.3 + float64(hash(key)%101)/1000
	return math.Round(t.price*share*1e6) / 1e6
}

func decimal(price float64) string { return strconv.FormatFloat(price, 'f', 10, 64) }

// spotRow is a price from a time on.
type spotRow struct {
	offering
	product string
	price   float64
	since   time.Time
}

// describeSpotPrices serves the price in force, and also yesterday's higher one unless StartTime is recent.
func (c *Cloud) describeSpotPrices(r *request) (markup, *apiError) {
	start, _ := time.Parse(time.RFC3339, r.str("StartTime"))
	changed := c.now.Add(-time.Hour)
	wanted := func(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
	types := r.strs("InstanceType")
	products := r.strs("ProductDescription")
	var rows []spotRow
	for _, o := range c.offered() {
		row := spotRow{o, "Linux/UNIX", c.spotPrice(o.typ, o.zone), changed}
		if strings.HasPrefix(o.key, "t2.") {
			row.product += " (Amazon VPC)"
		}
		if !o.typ.Spot || row.price == 0 || !wanted(types, o.typ.Name) || !wanted(products, row.product) || cmp.Or(r.str("AvailabilityZone"), o.zone) != o.zone {
			continue
		}
		rows = append(rows, row)
		if start.Before(changed) {
			row.key = row.key + " before"
			row.price = row.price * 1.5
			row.since = changed.AddDate(0, 0, -1)
			rows = append(rows, row)
		}
	}
	l := listing[spotRow]{
		set: "spotPriceHistorySet", id: func(row spotRow) string { return row.key }, minPage: 1, maxPage: 1000, alwaysPaged: true,
		render: func(row spotRow) markup {
			return join(text("instanceType", row.typ.Name), text("availabilityZone", row.zone), text("productDescription", row.product),
				text("spotPrice", decimal(row.price)), timestamp("timestamp", row.since))
		},
	}
	return l.describe(c, r, rows)
}

// dedicatedPremium makes the Dedicated row differ, so that a client that reads the wrong row is noticed.
const dedicatedPremium = 1.06

// product is a row of the price list.
type product struct {
	typ     *instanceType
	tenancy string
}

func (p product) attribute(name string) string {
	switch strings.ToLower(name) {
	case "instancetype":
		return p.typ.Name
	case "regioncode":
		return Region
	case "operatingsystem":
		return "Linux"
	case "preinstalledsw":
		return "NA"
	case "capacitystatus":
		return "Used"
	case "marketoption":
		return "OnDemand"
	case "servicecode":
		return "AmazonEC2"
	case "tenancy":
		return p.tenancy
	case "productfamily":
		if p.typ.BareMetal {
			return "Compute Instance (bare metal)"
		}
		return "Compute Instance"
	}
	return ""
}

func (p product) sku() string { return p.typ.Name + " " + p.tenancy }

// render gives a JSON string, as GetProducts does. A type with no list price costs zero.
func (p product) render() string {
	price := p.typ.price
	if p.tenancy == "Dedicated" && !p.typ.BareMetal {
		price *= dedicatedPremium
	}
	dimension := object{"unit": "Hrs", "pricePerUnit": object{"USD": decimal(price)}}
	return toJSON(object{
		"product": object{"productFamily": p.attribute("productFamily"), "attributes": object{"instanceType": p.typ.Name, "tenancy": p.tenancy}},
		"terms":   object{"OnDemand": object{p.sku(): object{"priceDimensions": object{p.sku() + ".hourly": dimension}}}},
	})
}

func (c *Cloud) servePricing(r *request) (object, *apiError) {
	var in struct {
		ServiceCode, NextToken string
		MaxResults             int
		Filters                []struct{ Field, Value string }
	}
	err := cmp.Or(r.decode(&in), c.authorize(r, access{resource: "*"}))
	switch {
	case r.operation != "GetProducts":
		return nil, unknownAction(r)
	case err != nil:
		return nil, err
	case !slices.Contains([]string{"us-east-1", "eu-central-1", "ap-south-1"}, r.region):
		return nil, fail("UnknownEndpoint", "The Pricing API has no endpoint in %s.", r.region)
	case in.ServiceCode != "AmazonEC2" || in.MaxResults > 100:
		return nil, fail("InvalidParameterException", "Input parameters are invalid.")
	}
	var products []product
	for _, t := range c.catalog.types {
		products = append(products, product{t, "Dedicated"}, product{t, "Shared"})
	}
	for _, f := range in.Filters {
		products = slices.DeleteFunc(products, func(p product) bool { return !strings.EqualFold(p.attribute(f.Field), f.Value) })
	}
	part, next := page(c, products, product.sku, cmp.Or(in.MaxResults, 100), in.NextToken)
	reply := object{"FormatVersion": "aws_v1", "PriceList": each(part, product.render)}
	if next != "" {
		reply["NextToken"] = next
	}
	return reply, nil
}
