package roster_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/purchased/purchased/internal/campaign/roster"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

func read(file io.Reader, column string) ([]string, roster.Layout, error) {
	return readAs(file, roster.Format{Column: column})
}

func readAs(file io.Reader, format roster.Format) (ids []string, layout roster.Layout, err error) {
	layout, err = roster.Read(file, format, roster.Amounts{}, func(row roster.Recipient, _ []int64) error {
		ids = append(ids, string(row.User))
		return nil
	})
	return ids, layout, err
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// Each of these lists 007 and é1.
var accepted = map[string]string{
	"plain":                     "user_id\n007\né1\n",
	"byte-order mark, CRLF":     "\uFEFFuser_id,name\r\n007,a\r\né1,b",
	"UTF-16 LE, tabs":           utf16(unicode.LittleEndian, "name\tUser ID\r\na\t007\r\n\té1\r\n"),
	"UTF-16 BE":                 utf16(unicode.BigEndian, "userId\n007\né1"),
	"semicolons, lone CR":       "note;USER_ID;x\r1,5;007;\ra,b;é1;\r",
	"titles":                    "sep=;\nPlayers, by user id\n;;\n\nname;user-id\na;007\nb;é1\n",
	"blank rows and padding":    " user_id , n\n\n\u00a0007\u200b ,1\n,\n \n \"é1\" ,2\n,,,\n",
	"trailing delimiters":       "user_id\n007,\né1;;\n",
	"short rows":                "user_id,a,b\n007\né1,x\n",
	"legacy bytes elsewhere":    "\uFEFFname,user_id\nJos\xe9\x00,007\n\xff,é1\n",
	"quoted cells":              "note,user_id\n\"a, \"\"b\"\"\",\"007\"\n\"one\ntwo\",é1\n",
	"an address on two lines":   "user_id,address\n007,\"12 Main St\nSpringfield, IL\"\né1,x\n",
	"a wrapped heading":         "\"last\nlogin\",user_id\nx,007\ny,é1\n",
	"a quote inside a cell":     "name,user_id\n5\" disk,007\n\"Big\" Joe,é1\n",
	"a quote never closed":      "user_id,note\n007,\"hello\né1,x\n",
	"two opening quotes":        "note,user_id\n\"a,007\n\"b,é1\n",
	"marked as text":            "user_id\n=\"007\"\né1\n",
	"two files joined":          "user_id\n007\n\uFEFFuser_id\né1\n",
	"a last player named Total": "name,user_id\nb,007\nTOTAL Gaming,é1\n",
	"our own export":            "\uFEFFkind,user_id,amount\ncredit,'007,5\ncredit,é1,5\n",
	"a player named Total":      "name,user_id\nTotal,007\nb,é1\n",
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, file := range accepted {
		ids, _, err := read(iotest.OneByteReader(strings.NewReader(file)), "")
		assert.NoError(t, err, name)
		assert.Equal(t, []string{"007", "é1"}, ids, name)
	}
}

var refused = map[string]string{
	"":                                     "line 1: the file is empty",
	"\nuser_id\n,\n":                       "line 2: the list is empty",
	"1001\n1002\n":                         "line 1: no column is headed",
	"user_id,User ID\n1,2\n":               "line 1: columns 1 and 2",
	"user_id\n1\n1.23457E+17\n":            `line 3: "1.23457E+17" looks like`,
	"user_id;n\n1,23457E+17;x\n":           `line 2: "1,23457E+17" looks like`,
	"user_id\n1E+17\n":                     `line 2: "1E+17" looks like`,
	"user_id\r\n1001.0\r\n":                `line 2: "1001.0" looks like`,
	"user_id\n\"1,234,567\"\n":             `line 2: "1,234,567" looks like`,
	"user_id,a,b\nu1,\"x,y\nu2\nu3,z\"\n":  "line 2: a quote opens here and closes on line 4",
	"user_id\nJos\xe9\n":                   "is not valid text",
	"user_id\na\x01b\n":                    "line 2: the id contains a control character",
	"user_id\n" + strings.Repeat("x", 129): "line 2: the id has 129 bytes",
	"user_id,name\n1,a\n,b\n":              "line 3: the row has data but no id",
	"name,user_id\na,1\nGrand total,1\n":   "line 3: 1 is the number of rows above it",
	"이름,user_id\n하나,501\n두리,502\n인원,2\n\n": "line 4: 2 is the number of rows above it",
	"PK\x03\x04\x14\x00\x06\x00":           "save the sheet as CSV",
	"u\x00s\x00e\x00r\x00":                 "--encoding",
	"user_id\n1,234\n":                     "line 2: the row has more cells",
	"name,user_id\nSmith, Jo,1\n":          "line 2: the row has more cells",
	"user_id,n\n1,\"a\n2,b\n3,c\"\n":       "line 2: a quote opens here and closes on line 4",
	"n,user_id\n\"a,al\nb\",bo\n":          "line 2: a quote opens here and closes on line 3",
	"user_id,n\n1,\"a\nb \"c\" d\"\n":      "line 2: a quote opens here and never closes",
	"user_id\n\"1\n2\n":                    "line 2: a stray quote",
}

func TestWhatIsAmbiguousIsRefusedByLine(t *testing.T) {
	for file, want := range refused {
		_, _, err := read(strings.NewReader(file), "")
		var refusal *problem.Error
		if assert.ErrorAs(t, err, &refusal, "%q", file) {
			assert.Contains(t, refusal.Detail, want)
		}
	}
}

func TestUnusualIDsAreKept(t *testing.T) {
	want := []string{"12e45", "a.b@example.com", "Big Al", "550e8400-e29b-41d4-a716-446655440000", "#2PP", "totally", "-5", "a,b", "1.5"}
	ids, _, err := read(strings.NewReader("user_id\n"+strings.Join(want[:7], "\n")+"\n\"a,b\"\n=\"1.5\""), "")
	require.NoError(t, err)
	assert.Equal(t, want, ids)
}

func TestNumbersThatAreNoCount(t *testing.T) {
	for file, want := range map[string][]string{
		"user_id\n0\n1\n2\n":                      {"0", "1", "2"},
		"user_id\n7\n8\n'2\n":                     {"7", "8", "2"},
		"name,user_id\na,501\nTOTAL Gaming,502\n": {"501", "502"},
	} {
		ids, _, err := read(strings.NewReader(file), "")
		assert.NoError(t, err)
		assert.Equal(t, want, ids)
	}
}

func TestKoreanHeadings(t *testing.T) {
	const file, column = "이름,계정\n하나,501\n두리,502\n", "계정"
	legacy, err := korean.EUCKR.NewEncoder().String(file)
	require.NoError(t, err)
	_, _, err = read(strings.NewReader(legacy), column)
	require.ErrorContains(t, err, "--encoding")
	assert.NotContains(t, err.Error(), "--column")
	_, _, err = readAs(strings.NewReader(legacy), roster.Format{Encoding: "korean-ish"})
	require.ErrorContains(t, err, `"korean-ish" is unknown`)

	for encoding, file := range map[string]string{"euc-kr": legacy, "": norm.NFD.String(file), "EUC-KR": "\uFEFF" + file} {
		ids, _, err := readAs(strings.NewReader(file), roster.Format{Column: column, Encoding: encoding})
		assert.NoError(t, err)
		assert.Equal(t, []string{"501", "502"}, ids)
	}
}

func TestAnotherColumnAndTheLayout(t *testing.T) {
	ids, layout, err := read(strings.NewReader("Report\nuser_id,Player No\n\"a\nb\",2\n"), "player_no")
	require.NoError(t, err)
	assert.Equal(t, []string{"2"}, ids)
	assert.Equal(t, roster.Layout{HeaderLine: 2, JoinedLines: 1}, layout)
}

func TestAnOpenQuoteLosesNoneOfALongFile(t *testing.T) {
	ids, _, err := read(strings.NewReader("user_id,n\n1,\"x\n"+strings.Repeat("2,y\n", 30_000)+"3,z\"\n"), "")
	require.NoError(t, err)
	assert.Len(t, ids, 30_002)
}

func TestLongLinesAndBrokenStreamsAreErrors(t *testing.T) {
	_, _, err := read(strings.NewReader("user_id,n\n1,x\n2,"+strings.Repeat("x", 2<<20)), "")
	require.ErrorContains(t, err, "line 3 is longer than the limit")
	_, _, err = read(io.MultiReader(strings.NewReader("user_id\n1\n2"), iotest.ErrReader(io.ErrUnexpectedEOF)), "")
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestWideRowsAndLongPaddingAreNotHeldInMemory(t *testing.T) {
	_, _, err := read(strings.NewReader("user_id\n1"+strings.Repeat(",", 16_383)), "")
	require.NoError(t, err)
	_, _, err = read(strings.NewReader("user_id\n1"+strings.Repeat(",", 16_384)), "")
	require.ErrorContains(t, err, "line 2: the row has more than the limit of 16384 cells")

	file := strings.NewReader("user_id,note\n1,\"open\n" + strings.Repeat(strings.Repeat(" ", 1<<19)+"\n", 8))
	_, err = roster.Read(file, roster.Format{}, roster.Amounts{}, func(roster.Recipient, []int64) error { return io.ErrClosedPipe })
	require.ErrorIs(t, err, io.ErrClosedPipe)
	require.Positive(t, file.Len(), "the whole file was read ahead")
}

// Whatever the bytes, the reader refuses them or gives valid ids, and they read back the same.
func FuzzRead(f *testing.F) {
	for _, file := range accepted {
		f.Add(file)
	}
	for file := range refused {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		ids, _, err := read(strings.NewReader(file), "")
		if err != nil {
			require.ErrorAs(t, err, new(*problem.Error))
			require.Contains(t, err.Error(), "line ")
			return
		}
		require.NotEmpty(t, ids)
		for _, id := range ids {
			require.NoError(t, purchase.CheckID("id", id))
			again, _, err := read(strings.NewReader("user_id\n\"=\"\""+strings.ReplaceAll(id, `"`, `""`)+`"""`), "")
			require.NoError(t, err)
			require.Equal(t, []string{id}, again)
		}
	})
}
