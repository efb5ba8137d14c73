#include "common/model/model_list.h"

#include "tests/unit/catch.h"

namespace harrow {

TEST_CASE("every spelling of a model list gives the same names") {
  for (const char* text : {
           "hf_a\nOrg/b.1\n",
           "hf_a,8\nOrg/b.1, 16",
           "hf_a 8\nOrg/b.1 128\n",
           "hf_a Org/b.1",
           "batch,Model\n8,hf_a\n4,Org/b.1",
           "```txt\nhf_a\nOrg/b.1\n```",
           "\uFEFFhf_a\r\n\r\n  Org/b.1\u00A0\r\n",
           "# nightly\nhf_a  # slow, too\nOrg/b.1\nhf_a\n",
           "\"hf_a\";8\n;\n\"Org/b.1\";4\n",
           "Nightly models,\n,\nNAME,Batch\nhf_a,8\nOrg/b.1\t4\n",
       }) {
    INFO(text);
    CHECK(ParseModelList(text, "list.txt") == Names{"hf_a", "Org/b.1"});
  }
}

TEST_CASE("names that differ in letter case are different models") {
  CHECK(ParseModelList("hf_Gender\nhf_gender", "list.txt").size() == 2);
}

TEST_CASE("no name is dropped unseen") {
  for (const char* text : {"resnet18,resnet50", "alexnet\nresnet18;resnet50", "1,Bert"}) {
    CHECK_THROWS(ParseModelList(text, "list.txt"));
  }
}

TEST_CASE("a title is not taken for models") {
  CHECK(RefusalOf([] {
          ParseModelList("\nNightly models\nresnet18", "list.txt");
        }).starts_with("list.txt:2: 'Nightly models' is not"));
}

}  // namespace harrow
