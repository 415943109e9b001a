"""Short articles on unrelated stories."""

STORIES = {
    "flood": "The river Tamsel burst its banks on Sunday and flooded two hundred homes in Oxcombe. Firefighters "
    "carried elderly residents to a school on higher ground. Engineers blamed a blocked sluice for the damage. "
    "Insurers expect claims to reach nine million pounds.",
    "chess": "Teenager Ilya Brandt won the national chess championship after a tense final game. His opponent "
    "resigned when her queen was trapped in a corner. The victory earns him the title of grandmaster. He plans to "
    "spend the prize on a coach.",
    "strike": "Nurses at Pellam hospital walked out for a second day in a dispute over night pay. Managers cancelled"
    " routine operations and hired agency staff. The union rejected an offer of three percent. Talks resume next week"
    " before a mediator.",
    "comet": "Astronomers in Chile discovered a comet that will pass close to Mars next spring. Its tail already "
    "stretches across a million kilometres. Amateurs should see it through ordinary binoculars. The observatory named"
    " it after a student.",
    "fraud": "A jury convicted accountant Rosa Venn of stealing from a charity for orphans. She forged invoices for "
    "six years and bought racehorses with the proceeds. The judge warned her to expect prison. Trustees apologised to"
    " donors.",
    "whale": "Volunteers refloated a stranded whale on the beach at Kinnard after a long night. They kept its skin "
    "wet with buckets until the tide returned. Biologists think that sonar confused the animal. A boat escorted it "
    "toward deep water.",
}
ON_THE_FLOOD = [
    STORIES["flood"],
    "Homes in Oxcombe stood under water on Monday after the Tamsel flooded. Residents slept in the school gym and "
    "criticised the engineers who maintain the sluice. Shops on the high street stayed shut.",
    "Oxcombe began to count the damage from the flooded Tamsel. Insurers sent assessors to the worst streets, where "
    "residents piled ruined carpets outside their homes. More rain is forecast.",
    "A blocked sluice on the river Tamsel had been reported twice before Oxcombe flooded, documents show. Engineers "
    "postponed the repair to save money. Residents want an inquiry.",
]
