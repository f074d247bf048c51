package render

import (
	"fmt"
	"reflect"
	"strconv"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

var sprigFunctions = sync.OnceValue(sprig.TxtFuncMap)

// generating lists the functions that give another result on each call. buildCustomCert does not, but it reads what
// they return, so whoever makes up a certificate must answer it too.
var generating = []string{
	"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4", "now",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "buildCustomCert",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// Call is a template's call of a function that generates a value.
type Call struct {
	Function string
	Args     []any
}

// Value is the result of a Call, as text. For a certificate, Text is the certificate and Key its private key.
type Value struct{ Text, Key string }

// New makes a new result, as Helm would.
func (c Call) New() (Value, error) {
	if c.Function == "now" {
		return Value{Text: time.Now().Format(time.RFC3339Nano)}, nil
	}
	args := make([]reflect.Value, len(c.Args))
	for i, arg := range c.Args {
		args[i] = reflect.ValueOf(arg)
	}
	out := reflect.ValueOf(sprigFunctions()[c.Function]).Call(args)
	if len(out) == 2 && !out[1].IsNil() {
		return Value{}, out[1].Interface().(error)
	}
	return valueOf(out[0]), nil
}

// Authority returns the certificate that is to sign the one that the call asks for, if there is one.
func (c Call) Authority() (Value, bool) {
	if c.Function != "genSignedCert" && c.Function != "genSignedCertWithKey" {
		return Value{}, false
	}
	return valueOf(reflect.ValueOf(c.Args[4])), true
}

func valueOf(result reflect.Value) Value {
	if result.Kind() == reflect.Struct {
		return Value{Text: result.FieldByName("Cert").String(), Key: result.FieldByName("Key").String()}
	}
	return Value{Text: fmt.Sprint(result.Interface())}
}

// as turns a value into a function's result.
func (v Value) as(resultType reflect.Type) (reflect.Value, error) {
	result := reflect.New(resultType).Elem()
	switch {
	case resultType == reflect.TypeFor[time.Time]():
		t, err := time.Parse(time.RFC3339Nano, v.Text)
		// Parse picks the machine's zone where the offset fits, and a zone's name or summer time would then show.
		if _, offset := t.Zone(); offset != 0 {
			return reflect.ValueOf(t.In(time.FixedZone("", offset))), err
		}
		return reflect.ValueOf(t.UTC()), err
	case result.CanInt():
		n, err := strconv.Atoi(v.Text)
		return reflect.ValueOf(n), err
	case result.Kind() == reflect.Struct:
		result.FieldByName("Cert").SetString(v.Text)
		result.FieldByName("Key").SetString(v.Key)
	default:
		result.SetString(v.Text)
	}
	return result, nil
}

// generatingFunctions wraps sprig's functions under their own signatures, since its type for certificates is not exported.
func generatingFunctions(generate func(Call) (Value, error)) template.FuncMap {
	if generate == nil {
		generate = Call.New
	}
	functions := template.FuncMap{}
	for _, name := range generating {
		signature := reflect.TypeOf(sprigFunctions()[name])
		functions[name] = reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
			call := Call{Function: name}
			for _, arg := range args {
				call.Args = append(call.Args, arg.Interface())
			}
			// text/template turns a function's panic into an error.
			value, err := generate(call)
			if err != nil {
				panic(err)
			}
			result, err := value.as(signature.Out(0))
			if err != nil {
				panic(fmt.Errorf("the remembered value is damaged: %w", err))
			}
			return []reflect.Value{result, reflect.Zero(reflect.TypeFor[error]())}[:signature.NumOut()]
		}).Interface()
	}
	now := functions["now"].(func() time.Time)
	// Sprig formats in the machine's zone, which differs between a laptop and CI. A remembered time has its own.
	functions["date"] = func(format string, date any) string {
		switch t := date.(type) {
		case time.Time:
			return t.Format(format)
		case *time.Time, int, int32, int64:
			return sprigFunctions()["date"].(func(string, any) string)(format, date)
		}
		return now().Format(format)
	}
	functions["ago"] = func(date any) string {
		if t, ok := date.(time.Time); ok {
			return now().Sub(t).Round(time.Second).String()
		}
		return sprigFunctions()["ago"].(func(any) string)(date)
	}
	return functions
}
