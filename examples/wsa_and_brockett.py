"""Two changes of variables in the weighted subspace algorithm, compared with Brockett's flow."""

import hebbflow as hf

for change in ("W = V @ inv(D)", "W = V @ inv(sqrt(D))"):
    print(change)
    print(hf.compare(hf.rule("wsa").substitute(change), "brockett", {"N": "inv(D)"}), end="\n\n")
