package terraform

import (
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// newFunctions returns the functions that Terraform builds on the same libraries, and the two that read files.
func (e *evaluator) newFunctions() map[string]function.Function {
	return map[string]function.Function{
		"can": tryfunc.CanFunc, "try": tryfunc.TryFunc,
		"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "indent": stdlib.IndentFunc,
		"join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc,
		"title": stdlib.TitleFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
		"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
		"compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc,
		"element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc,
		"max": stdlib.MaxFunc, "merge": stdlib.MergeFunc, "min": stdlib.MinFunc, "range": stdlib.RangeFunc,
		"length": stdlib.LengthFunc, "lookup": stdlib.LookupFunc,
		"slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
		"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
		"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"toset":      stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc,
		"yamldecode": ctyyaml.YAMLDecodeFunc, "yamlencode": ctyyaml.YAMLEncodeFunc,
		"file": fileFunction(e.file, cty.String), "templatefile": fileFunction(e.templateFile, cty.String, cty.DynamicPseudoType),
	}
}

func fileFunction(read func(args []cty.Value) cty.Value, parameters ...cty.Type) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return read(args), nil },
	}
	for _, parameter := range parameters {
		spec.Params = append(spec.Params, function.Parameter{Type: parameter})
	}
	return function.New(spec)
}

func (e *evaluator) file(args []cty.Value) cty.Value {
	_, text, err := e.readFile(args[0].AsString())
	if err != nil {
		return cty.DynamicVal
	}
	return cty.StringVal(string(text))
}

func (e *evaluator) templateFile(args []cty.Value) cty.Value {
	template, problem := e.readTemplate(args[0].AsString())
	if problem != nil || !isMapping(args[1]) {
		return cty.DynamicVal
	}
	return e.value(term{template, scope{values: args[1].AsValueMap(), inTemplateFile: true}})
}

func isMapping(value cty.Value) bool {
	hasKeys := value.Type().IsObjectType() || value.Type().IsMapType()
	return hasKeys && value.IsKnown() && !value.IsNull()
}

func unknownFunction() function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func([]cty.Value, cty.Type) (cty.Value, error) { return cty.DynamicVal, nil },
	})
}
