package docs_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tenon-sh/tenon/test/harness"
)

func TestCommandsExist(t *testing.T) {
	t.Parallel()
	s := &shell{t: t, programs: map[string]string{}, helps: map[string]string{}}
	for _, name := range []string{"tenon", "tenon-sandbox", "provider-tenon"} {
		s.programs[name] = harness.Program(t, name)
	}
	hold(t, s.checkBlock, map[string]string{
		"tenon rollout redo general":                         "no command redo",
		"cat a | bin/tenon plan --dry-run":                   "no flag --dry-run",
		"tenon status -o toml":                               "toml",
		"make coffee":                                        "no target coffee",
		"terraform -chdir=examples/nothing init":             "no examples/nothing",
		"go test ./internal/core/scheduler -run Nothing":     "matches no",
		"helm install tenon charts/tenon --set replicaz=two": "replicaz",
		"echo 'open": "quote",
	}, "sh", "shell", "console")
	hold(t, s.checkMention, map[string]string{
		"tenon pause [POOL] [--until 2h]": "no flag --until",
		"tenon rollout pause|halt POOL":   "no command halt",
		"internal/core/{drift,draft}":     "no internal/core/draft",
	}, inlineCode)
}

// shell checks command lines without carrying any out.
type shell struct {
	t *testing.T
	// programs has the paths of Tenon's programs, and helps what each of their commands prints for --help.
	programs, helps map[string]string
}

func (s *shell) checkBlock(block snippet) error {
	script := block.text
	if block.kind == "console" {
		script = ""
		for line := range strings.Lines(block.text) {
			if command, typed := strings.CutPrefix(line, "$ "); typed {
				script += command
			}
		}
	}
	commands, err := commandsOf(script)
	for _, words := range commands {
		err = errors.Join(err, s.checkCommand(words), s.checkValues(words))
	}
	return err
}

// checkMention checks inline code, which may be anything, or a synopsis such as `tenon pause [POOL]`.
func (s *shell) checkMention(code snippet) error {
	words := strings.Fields(strings.NewReplacer("[", "", "]", "", "'", "", `\|`, "|").Replace(code.text))
	if end := slices.IndexFunc(words, func(w string) bool { return w == "|" || w == "&&" || w == ">" }); end >= 0 {
		words = words[:end]
	}
	if len(words) == 0 {
		return nil
	}
	return s.checkCommand(words)
}

func commandsOf(script string) (commands [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, strings.Trim(script[word.Pos().Offset():word.End().Offset()], `'"`))
			}
			commands = append(commands, words)
		}
		return true
	})
	return commands, nil
}

func (s *shell) checkCommand(words []string) (err error) {
	for _, word := range words {
		err = errors.Join(err, checkPath(s.t, word[strings.LastIndex(word, "=")+1:]))
	}
	switch program := path.Base(words[0]); {
	case len(words) == 1:
	case s.programs[program] != "":
		err = errors.Join(err, s.checkOwn(program, words[1:]))
	case program == "make":
		err = errors.Join(err, s.checkMake(words[1:]))
	case program == "go" && words[1] == "test":
		err = errors.Join(err, s.checkGoTest(words[2:]))
	case program == "helm" && slices.Contains(words, "charts/tenon"):
		_, rendering := harness.RenderChart(s.t.Context(), "--set", strings.Join(valuesOf(words, "--set"), ","))
		err = errors.Join(err, rendering)
	}
	return err
}

func valuesOf(words []string, flag string) (values []string) {
	for i, word := range words[:len(words)-1] {
		if word == flag {
			values = append(values, words[i+1])
		}
	}
	return values
}

// run asks for help twice, since a last flag that lacks its value takes the first.
func (s *shell) run(program string, args ...string) harness.Result {
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--" })
	cmd := exec.Command(s.programs[program], append(args, "--help", "--help")...)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	return harness.Run(s.t, cmd)
}

func (s *shell) help(command string) string {
	if s.helps[command] == "" {
		words := strings.Fields(command)
		result := s.run(words[0], words[1:]...)
		require.Zero(s.t, result.Code, result.Stderr)
		s.helps[command] = result.Stdout
	}
	return s.helps[command]
}

// checkOwn looks subcommands and flags up in the program's help.
func (s *shell) checkOwn(command string, args []string) error {
	for i, arg := range args {
		help := s.help(command)
		_, subcommands, _ := strings.Cut(help, "Available Commands:")
		_, flags, _ := strings.Cut(help, "Flags:")
		switch flag, _, _ := strings.Cut(arg, "="); {
		case strings.HasPrefix(flag, "-") && flag != "-":
			if !regexp.MustCompile(`(?m)^ +(-\w, )?` + regexp.QuoteMeta(flag) + `[ ,]`).MatchString(flags) {
				return fmt.Errorf("%s has no flag %s", command, flag)
			}
		case strings.Contains(help, command+" [NAME]") && !strings.Contains(subcommands, "\n  "+arg+" "):
			// The command takes a name in place of a subcommand.
		case subcommands != "" && (i == 0 || !strings.HasPrefix(args[i-1], "-")):
			for name := range strings.SplitSeq(arg, "|") {
				if !strings.Contains(subcommands, "\n  "+name+" ") {
					return fmt.Errorf("%s has no command %s", command, name)
				}
			}
			first, _, _ := strings.Cut(arg, "|")
			command += " " + first
		}
	}
	return nil
}

// checkValues has one of Tenon's programs parse its flags. With --help it goes no further.
func (s *shell) checkValues(words []string) error {
	if program := path.Base(words[0]); s.programs[program] != "" {
		if result := s.run(program, words[1:]...); result.Code != 0 {
			return errors.New(result.Stderr)
		}
	}
	return nil
}

func (s *shell) checkMake(args []string) error {
	makefile := string(read(s.t, "GNUmakefile"))
	for _, arg := range args {
		if variable, _, isSet := strings.Cut(arg, "="); isSet {
			if !strings.Contains(makefile, "$("+variable+")") {
				return fmt.Errorf("GNUmakefile has no variable %s", variable)
			}
			return nil // The rest may be its value.
		}
		if !strings.Contains(makefile, "\n"+arg+":") {
			return fmt.Errorf("GNUmakefile has no target %s", arg)
		}
	}
	return nil
}

var testFunction = regexp.MustCompile(`(?m)^func ((?:Test|Benchmark|Example)\w+)`)

func (s *shell) checkGoTest(args []string) error {
	var functions []string
	for _, arg := range args {
		if strings.HasPrefix(arg, "./") && checkPath(s.t, arg) == nil {
			for _, name := range filesUnder(s.t, path.Clean(strings.TrimSuffix(arg, "...")), ".go") {
				for _, match := range testFunction.FindAllSubmatch(read(s.t, name), -1) {
					functions = append(functions, string(match[1]))
				}
			}
		}
	}
	if len(functions) == 0 {
		return nil
	}
	for _, pattern := range slices.Concat(valuesOf(args, "-run"), valuesOf(args, "-bench")) {
		top, _, _ := strings.Cut(pattern, "/")
		selected, err := regexp.Compile(top)
		if err != nil || top != "^$" && !slices.ContainsFunc(functions, selected.MatchString) {
			return errors.Join(err, fmt.Errorf("%s matches no test or benchmark", pattern))
		}
	}
	return nil
}
