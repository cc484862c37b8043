#include "cli/log/log_reader.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/text_source.h"

namespace ration::cli {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Cases = std::initializer_list<std::pair<const char*, const char*>>;

const std::string kLine = R"({"time":0,"surface":"s"})";
const std::string kRead = "0 s// 1 -;";

std::string At(const std::string& time) {
  return R"({"surface":"s","time":)" + time + "}\n";
}

std::string With(const std::string& fields) {
  return R"({"time":0,"surface":"s",)" + fields + "}\n";
}

TEST(LogReader, ReadsEverySpellingOfATimeToTheNanosecond) {
  for (const char* time : {
           "1798859045.123456789",
           "1798859045.1234567899 ",
           "1.798859045123456789e9",
           "1798859045123456789E-9",
           R"("1798859045.123456789")",
           R"("2027-01-02T03:04:05.123456789Z")",
           R"("2027-01-02t03:04:05.123456789000z")",
           R"("2027-01-02 03:04:05.123456789-00:00")",
           R"("2027-01-02T08:49:05.123456789+05:45")",
           R"("2027-01-01T19:04:05.123456789-0800")",
       }) {
    EXPECT_EQ(Transcript(At(time)), "1798859045123456789 s// 1 -;") << time;
  }
}

TEST(LogReader, ReadsTimesAtTheEdges) {
  for (const auto& [time, nanoseconds] : Cases{
           {"-1.5", "-1500000000 "},
           {"0e99999999999999999999", "0 "},
           {R"("1969-12-31T23:59:59.5Z")", "-500000000 "},
           {R"("2016-12-31T23:59:60.7Z")", "1483228800000000000 "},
           {R"("2028-02-29T00:00:00Z")", "1835395200000000000 "},
       }) {
    EXPECT_THAT(Transcript(At(time)), StartsWith(nanoseconds));
  }
}

TEST(LogReader, TellsZonesApartWithinAMinute) {
  EXPECT_EQ(Transcript(At(R"("1970-01-01T01:00:00+01:00")") +
                       At(R"("1970-01-01T01:00:00Z")")),
            kRead + "3600000000000 s// 1 -;");
}

TEST(LogReader, RefusesWhatIsNotATime) {
  for (const char* time : {"1798859045123",
                           "1e400",
                           "true",
                           "[]",
                           "null",
                           R"("")",
                           "01",
                           "1.",
                           R"("1,5")",
                           R"("infinite-future")",
                           R"("2027-01-02")",
                           R"("2027-01-02T03:04:05")",
                           R"("2027-02-29T03:04:05Z")",
                           R"("2027-01-02T24:04:05Z")",
                           R"("2027-01-02T03:04:61Z")",
                           R"("2027-01-02T03:04:5Z")",
                           R"("2027-01-02T03:04:05.Z")",
                           R"("2027-01-02T03:04:05+25:00")",
                           R"("2027-01-02T03:04:05Z\u0000x")",
                           R"("0001-01-01T00:00:00Z")",
                           R"("9999-01-01T00:00:00Z")"}) {
    EXPECT_THAT(Transcript(At(time)), StartsWith("line 1: time ")) << time;
  }
  EXPECT_THAT(Transcript(At("-9e9") + At("9e9")),
              HasSubstr("line 2: time is more than 292 years after"));
}

TEST(LogReader, ReadsOptionalFields) {
  for (const auto& [fields, read] : Cases{
           {R"("client":"a\u00e9","profile":" p")", "0 s/aé/ p 1 -;"},
           {R"("client":null,"profile":"","cost":null,"duration":"")", ""},
           {R"("client":"-","profile":" ","cost":"","duration":null)", ""},
           {R"("cost":0,"duration":0)", "0 s// 0 0;"},
           {R"("cost":"3","duration":"0.001")", "0 s// 3 1000000;"},
           {R"("c\u006fst":3.0,"duration":1e-9)", "0 s// 3 1;"},
           {R"("cost":18446744073709551615)", "0 s// 18446744073709551615 -;"},
           {R"("x":{"client":"no","y":[{},[],-1e999,"\ud800\"\\"]},"z":true)",
            ""},
           {R"("id":123456789012345678901234567890)", ""},
       }) {
    EXPECT_EQ(Transcript(With(fields)), *read != '\0' ? read : kRead) << fields;
  }
}

TEST(LogReader, NamesTheLineAndTheCause) {
  for (const auto& [fields, cause] : Cases{
           {R"("cost":-1)", R"(cost is "-1" but must be a whole number)"},
           {R"("cost":1.5)", "cost is"},
           {R"("cost":18446744073709551616)", "cost is"},
           {R"("cost":"\u001b")", R"(cost is "\x1b")"},
           {R"("duration":-1)", "duration is"},
           {R"("duration":"5ms")", "duration is"},
           {R"("client":7)", "client must be a string"},
           {R"("client":"a","client":"b")", "client appears twice"},
           {R"("client":"\ud800")", "not valid JSON"},
           {"\"client\":\"\xff\"", "not UTF-8"},
           {R"("x":tru)", "not valid JSON"},
           {R"("x":)", "not valid JSON"},
           {R"("x":[1,])", "not valid JSON"},
           {R"("x":[1}])", "not valid JSON"},
           {R"("x":{"a" 1})", "not valid JSON"},
           {R"("x":"a":1})", "not valid JSON"},
           {R"("x":"\x22")", "not valid JSON"},
           {R"("x":"\u12")", "not valid JSON"},
           {R"("x":1}{"y":2)", "more text follows"},
           {"", "not valid JSON"},
       }) {
    EXPECT_THAT(Transcript(absl::StrCat(kLine, "\n\n", With(fields), kLine)),
                AllOf(StartsWith(kRead + "line 3: "), HasSubstr(cause)))
        << fields;
  }
  EXPECT_EQ(Transcript(R"({"time":0,"surface":"-"})"),
            "line 1: surface is missing");
  EXPECT_THAT(Transcript(std::string("\xFF\xFE{\0\"\0t\0\"\0", 10)),
              HasSubstr("UTF-16"));
  EXPECT_EQ(Transcript("[1]"), R"(line 1: not a JSON object: "[1]")");
  EXPECT_THAT(Transcript(With("\"x\":" + std::string(100'000, '['))),
              HasSubstr("nested more than 128 deep"));
}

TEST(LogReader, ReadsLogsAsTheyReallyCome) {
  const std::string log = "\xEF\xBB\xBF" + kLine + "\r\n\r\n \t\n\t" + kLine +
                          " \n\xEF\xBB\xBF" + kLine;
  for (std::size_t step = 1; step <= log.size(); ++step) {
    EXPECT_EQ(Transcript(log, step, /*stalls=*/step % 2 == 1),
              absl::StrCat(kRead, kRead, kRead));
  }
  EXPECT_EQ(Transcript(""), "");
}

TEST(LogReader, SkipsALastLineCutOffAtAnyByte) {
  const std::string line =
      R"({"time":10,"x":{"y":"}\"é"},"surface":"s","cost":1e1})";
  for (std::size_t size = 1; size < line.size(); ++size) {
    const std::string log = kLine + "\n" + line.substr(0, size);
    EXPECT_EQ(Transcript(log), kRead + "cut off 2");
    EXPECT_THAT(Transcript(log + "\n"), StartsWith(kRead + "line 2: "));
  }
  for (const char* whole : {"garbage", R"({"time":0})", R"({"time":,})"}) {
    EXPECT_THAT(Transcript(whole), StartsWith("line 1: "));
  }
}

TEST(LogReader, CountsAnOlderLineAtTheNewestTime) {
  EXPECT_EQ(Transcript(At("5e-9") + At("3e-9") + At("4e-9") + At("6e-9")),
            "5 s// 1 -;5 s// 1 -;5 s// 1 -;6 s// 1 -;");
}

TEST(LogReader, ReadsALineOfOneMebibyteAndNoMore) {
  std::string line = kLine;
  line.resize(kMaxLineBytes, ' ');
  EXPECT_EQ(Transcript("\xEF\xBB\xBF" + line + "\r\n" + line, 4099),
            kRead + kRead);
  EXPECT_EQ(Transcript(line + " \n"), "line 1: longer than 1 MiB");
}

TEST(LogReader, ReadsTheSameInBatchesAndFromASourceThatStalls) {
  // Batches that fill with requests, and then with names.
  std::string log;
  for (int i = 0; i < 34'000; ++i) log += At(std::to_string(i));
  for (const char c : {'a', 'b', 'c', 'd', 'e'}) {
    log += With(R"("client":"\t)" + std::string(600'000, c) + '"');
  }
  for (const char* ending : {"{", "fault\n"}) {
    const std::string read = Transcript(log + ending, SIZE_MAX, true);
    EXPECT_NE(read.rfind(" 34006"), std::string::npos);
    EXPECT_TRUE(read == Transcript(log + ending));
  }
}

TEST(LogReader, RefusesAnEndlessLineEarly) {
  std::size_t given = 0;
  LogReader log([&](std::span<char> buffer) {
    std::fill(buffer.begin(), buffer.end(), '{');
    given += buffer.size();
    return buffer.size();
  });
  Request request;
  EXPECT_FALSE(log.Next(request));
  EXPECT_EQ(log.status().message(), "line 1: longer than 1 MiB");
  EXPECT_LT(given, kMaxLineBytes * 9 / 8);
}

}  // namespace
}  // namespace ration::cli
